-- The AUC on arrival has a count of its own: the first loans came before any model.
with chosen as (select unnest($run_ids) as run_id),

refreshed as (
    select run_id from runs
    where list_contains($run_ids, run_id) and mode = 'refresh'
),

on_arrival as materialized (
    select * from _judged_sets('refreshed', null, null, null, null, false, 'arrival')
),

arrivals as (
    select key, count(*) as n_arrival from _judged_labels('on_arrival', null)
    group by key
)

select
    v.*,
    case
        when v.auc_arrival is null then null
        when v.mode = 'arrival' then v.n
        else a.n_arrival
    end as n_arrival
from validate_runs('chosen') as v
left join on_arrival as s on v.run_id = s.run_id and v.dataset = s.dataset
left join arrivals as a on s.key = a.key
order by v.split;
