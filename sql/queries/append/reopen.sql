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
