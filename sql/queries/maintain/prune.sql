delete from _superseded
where evaluation in (
    select e.evaluation from _evaluations as e
    where e.run_id = $run_id
);

update _runs set keep = 'committed'
where run_id = $run_id;
