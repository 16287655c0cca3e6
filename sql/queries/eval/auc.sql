select key.*, n, n_defaults, auc, gini(auc) as gini
from auc_by('eval_pairs')
where n >= $min_obs;
