select x.*
from run_results as x
inner join runs as r on x.run_id = r.run_id
where x.run_id = $run_id
order by list_position(r.datasets, x.dataset);
