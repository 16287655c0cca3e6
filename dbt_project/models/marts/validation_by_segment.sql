select
    run_id, model, dataset, split, attribute, segment, mode, status, n, n_defaults, auc, auc_low,
    auc_high, gini, gini_low, gini_high, ks, brier, mean_pd, default_rate,
    coverage as share_scored
from {{ validated_by_each_attribute() }}
