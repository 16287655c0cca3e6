-- The rows that all of the runs have scored and resolved, with one struct of `predictions` a run.
with wanted as (
    select
        unnest(getvariable('run_ids')) as run_id,
        generate_subscripts(getvariable('run_ids'), 1) as place
)

select {keys}, any_value(c.time) as time, any_value(c.y) as y, {structs}
from committed as c
inner join wanted as w on c.run_id = w.run_id
where c.resolved
group by {keys}
having count(*) = len(getvariable('run_ids'))
order by {keys};
