-- The figures of each period of origination. A Gini needs as many loans here as in any table.
with chosen as (select unnest($run_ids) as run_id),

periods as (
    select *
    from stability_runs('chosen', _as_interval($size), as_of := $as_of::date, mode := 'arrival')
    where n > 0
)

select
    run_id, dataset, window_start, n, n_defaults, default_rate, mean_pd,
    _reportable(gini(auc), n, n_defaults) as gini,
    _reportable(gini(auc_low), n, n_defaults) as gini_low,
    _reportable(gini(auc_high), n, n_defaults) as gini_high
from periods
order by run_id, window_start;
