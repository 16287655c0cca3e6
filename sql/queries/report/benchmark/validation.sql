-- The AUC on arrival has a count of its own: the first loans came before any model.
with chosen as (select unnest($run_ids) as run_id),

arrivals as (
    select run_id, dataset, count(*) as n_arrival
    from arrival_scores
    where list_contains($run_ids, run_id) and resolved and split is null
    group by run_id, dataset
)

select
    v.*,
    case
        when v.auc_arrival is null then null
        when v.mode = 'arrival' then v.n
        else a.n_arrival
    end as n_arrival
from validate_runs('chosen') as v
left join arrivals as a on v.run_id = a.run_id and v.dataset = a.dataset
order by v.split;
