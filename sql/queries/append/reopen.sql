-- A dataset that could not be loaded gets another try.
delete from _results
where evaluation in (
    select e.evaluation from _evaluations as e
    where e.run_id = $run_id and e.error is not null
);

delete from _evaluations
where run_id = $run_id and error is not null;

update _runs set status = 'running', ended_at = null
where run_id = $run_id;

-- A stored book may have been loaded since, and the days before did not have this run finished.
update _evaluations
set
    known_from = (
        select max(l.as_of) from _loads as l
        where l.book = _evaluations.book
    )
where run_id = $run_id and known_from is not null;
