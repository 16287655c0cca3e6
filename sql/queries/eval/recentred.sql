-- The rows of the groups that the first pass found fragile, with their means as the centres.
-- The keys are matched field by field, which is faster than matching structs.
select p.key, p.y, p.pred, p.weight, f.first_mean_y as centre_y, f.first_mean_pred as centre_pred
from {source} as p
inner join eval_result as f on {same_key}
where f.is_fragile;
