-- Only the scores on arrival are charted, and those of refresh mode would double the work.
with chosen as (select unnest($run_ids) as run_id)

select run_id, dataset, lag_effective, k_refit, n_common, auc_common
from
    replay_runs(
        'chosen', lags := $lags::varchar[], k_refits := $k_refits::varchar[], modes := ['arrival']
    )
where auc_common is not null;
