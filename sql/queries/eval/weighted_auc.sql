select key.*, n, n_defaults, auc, gini(auc) as gini
from weighted_auc_by('eval_pairs')
where n >= $min_obs;
