with chosen as (
    select run_id from {{ being_built(ref('stg_runs')) }}
)

select
    run_id, model, dataset, split, window_start, "check", subject, n, value, "reference", p_value,
    light, note, is_latest
from monitor_runs('chosen', size := {{ as_text(var('calendar_window')) }})
