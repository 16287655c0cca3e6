with pairs as (
    select key, y, pred as score, weight from _slot_rows($source, $n_slots)
)

select key.*, n, n_defaults, auc, gini(auc) as gini
from weighted_auc_by('pairs')
where n >= $min_obs;
