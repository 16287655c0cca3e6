with chosen as (
    select run_id from {{ being_built(ref('stg_runs')) }}
)

select run_id, model, dataset, age, n, n_defaults, auc, auc_fresh, auc_diff, ci_low, ci_high
from decay_runs('chosen')
