-- The rows of the groups that the first pass found fragile, with their means as the centres.
select p.key, p.y, p.pred, p.weight, f.first_mean_y as centre_y, f.first_mean_pred as centre_pred
from {source} as p
inner join eval_result as f on p.key is not distinct from f.key
where f.is_fragile;
