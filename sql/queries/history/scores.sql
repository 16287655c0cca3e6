-- One run's judged rows, with its scores as the struct of a model bank. Only `time` needs each
-- score joined to its loan.
with the_run as (select getvariable('chosen')['run_ids'][{place}] as run_id),

the_sets as materialized (
    select * from _judged_sets(
        'the_run', getvariable('chosen')['by'], getvariable('chosen')['period'],
        getvariable('chosen')['as_of'], getvariable('chosen')['horizon'],
        getvariable('chosen')['weighted'], getvariable('chosen')['mode']
    )
),

with_time as (
    select * from _judged_rows('the_sets', getvariable('chosen')['by'])
    where is_judged
),

without_time as (
    select *, null::timestamp as time from _judged_labels('the_sets', getvariable('chosen')['by'])
)

select
    s.dataset, s.split, s.by_values, r.pos, r.time, r.y, r.weight::double as weight,
    _as_prediction(r.score, r.y) as prediction
from {rows} as r
inner join the_sets as s on r.key = s.key;
