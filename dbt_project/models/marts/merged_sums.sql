{{ config(meta={'follows': 'window_sums'}) }}

with parts as (
    select *, struct_pack(run_id, model, dataset, split) as key
    from {{ being_built(ref('window_sums')) }}
),

merged as (
    select * from merge_sums('parts')
)

select
    s.key.run_id, s.key.model, s.key.dataset, s.key.split,
    s.* exclude (key),
    m.r2, m.ic, m.hit_rate, m.mse, m.rmse
from merged as s
inner join from_sums('merged') as m on s.key is not distinct from m.key
