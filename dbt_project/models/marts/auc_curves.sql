select p.run_id, x.model, p.dataset, p.refit, p.train_n, p.n, p.cum_auc
from {{ being_built(source('history', 'auc_curve')) }} as p
inner join {{ source('history', 'run_results') }} as x
    on p.run_id = x.run_id and p.dataset = x.dataset
where x.protocol = 'stream' and x.n_failures = 0
