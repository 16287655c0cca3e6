-- One AUC was stored when the dataset finished; the other comes from the scores as they are now.
select v.run_id, v.dataset
from {{ ref('validation') }} as v
inner join {{ ref('dataset_results') }} as r on v.run_id = r.run_id and v.dataset = r.dataset
where r.status = 'scored'
group by v.run_id, v.dataset, r.auc
having coalesce(abs(avg(v.auc) - r.auc) > 1e-9, true)
