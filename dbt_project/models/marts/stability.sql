with chosen as (
    select run_id from {{ being_built(ref('stg_runs')) }}
    where is_dated
)

select
    run_id, model, dataset, split, mode, window_start, n_scored, n, n_defaults, auc, auc_low,
    auc_high, default_rate, mean_pd, psi
from stability_runs('chosen', _as_interval({{ as_text(var('calendar_window')) }}))
