with chosen as (
    select run_id from {{ being_built(ref('stg_runs')) }}
)

select
    run_id, model, dataset, split, mode, status, n, n_defaults, auc, auc_arrival, auc_se, auc_low,
    auc_high, gini, gini_low, gini_high, ks, average_precision, brier, log_loss, mean_pd,
    default_rate, spiegelhalter_z,
    coverage as share_scored
from validate_runs('chosen')
