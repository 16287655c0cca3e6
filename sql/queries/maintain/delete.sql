-- After prune.sql, which removes the superseded scores.
delete from _committed
where evaluation in (
    select e.evaluation from _evaluations as e
    where e.run_id = $run_id
);

delete from _refits
where evaluation in (
    select e.evaluation from _evaluations as e
    where e.run_id = $run_id
);

delete from _results
where evaluation in (
    select e.evaluation from _evaluations as e
    where e.run_id = $run_id
);

delete from _evaluations
where run_id = $run_id;

delete from _batches
where run_id = $run_id;

delete from _runs
where run_id = $run_id;

delete from _settings
where run_id = $run_id;

-- A stored book outlives its runs.
delete from _books
where
    options is null and not exists (
        select 1 from _evaluations as e
        where e.book = _books.book
    );
