with chosen as (
    select run_id from {{ being_built(ref('stg_runs')) }}
)

select
    run_id, model, dataset, split, mode, bin, grade, score_low, score_high, n, n_defaults, mean_pd,
    default_rate, p_value
from calibration_runs('chosen', bins := {{ var('bins') }})
