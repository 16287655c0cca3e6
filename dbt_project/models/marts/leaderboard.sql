select
    rank, run_id, model, protocol, setting, cohort, auc, auc_se, auc_low, auc_high, auc_arrival,
    n_datasets, n_scored, coverage, is_benchmark, is_synthetic, row_independent, status, datasets,
    started_at
from {{ source('history', 'leaderboard') }}
