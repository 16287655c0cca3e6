delete from _results
where evaluation in (
    select e.evaluation from _evaluations as e
    where e.run_id = $run_id and list_contains($datasets, e.dataset)
);

insert into _results by name
with finished as materialized (
    select evaluation from _evaluations
    where run_id = $run_id and list_contains($datasets, dataset)
)

select * from _results_of('finished');
