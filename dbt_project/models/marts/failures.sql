select f.run_id, r.model, f.dataset, f.refit, f.train_n, f.error
from {{ being_built(source('history', 'failures')) }} as f
inner join {{ ref('stg_runs') }} as r on f.run_id = r.run_id
