select
    f.first_arrival as pos, f.train_n as resolved_n, f.train_defaults as cum_defaults, f.ok,
    c.cum_auc
from refits as f
inner join auc_curve as c on f.refit = c.refit
where f.run_id = $run_id and c.run_id = $run_id
order by f.refit;
