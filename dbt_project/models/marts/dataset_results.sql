select
    run_id, model, protocol, dataset, kind, fingerprint, n_rows, n_defaults, mode, lag,
    calendar_lag, lag_effective, k_refit, n_refits, n_calls, n_failures, n_scored, row_independent,
    status, auc, auc_se, auc_arrival, auc_final, auc_std
from {{ being_built(source('history', 'run_results')) }}
