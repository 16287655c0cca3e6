-- The cumulative AUC of each stream, thinned to evenly spaced points that end on its last row.
with chosen as (select unnest($run_ids) as run_id),

streams as materialized (
    select * from _judged_sets('chosen', null, null, null, null, false, null)
    where split is null
),

scores as materialized (
    select key, pos, y, score from _judged_rows('streams', null)
    where is_judged
),

lengths as (
    select key, count(*) as n, ceil(count(*) / $n_points)::bigint as step
    from scores
    group by key
)

select s.run_id, s.dataset, c.pos, c.n, c.auc
from cumulative_auc('scores') as c
inner join lengths as l on c.key = l.key
inner join streams as s on c.key = s.key
where (l.n - c.n) % l.step = 0 and _reportable(c.auc, c.n, c.n_defaults) is not null
order by c.key, c.pos;
