with failed as (
    select * from {{ source('history', 'failures') }}
    where {{ is_being_built() }}
)

select f.run_id, r.model, f.dataset, f.refit, f.train_n, f.error
from failed as f
inner join {{ ref('stg_runs') }} as r on f.run_id = r.run_id
