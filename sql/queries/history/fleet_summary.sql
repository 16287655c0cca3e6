-- The summary of a result frame, registered as `results`, which may join several runs. Their
-- fleets share the benchmark's tables and add up otherwise.
with by_run as (
    select any_value(fleet_size) as fleet_size, bool_or(kind = 'benchmark') as has_benchmark
    from results
    group by run_id
),

fleet as (
    select
        coalesce(
            len($fleet::varchar[]),
            sum(fleet_size - has_benchmark::integer * _benchmark_size())
            + bool_or(has_benchmark)::integer * _benchmark_size()
        )::bigint as n_datasets
    from by_run
),

members as (
    select 0 as key, true as is_finished, f.n_datasets, x.*
    from fleet as f
    left join results as x on coalesce(list_contains($fleet::varchar[], x.dataset), true)
)

select * exclude (key) from _fleet_by(members);
