select dataset, error, count(*) as times, min(refit) as first_refit
from failures
where run_id = $run_id
group by dataset, error
order by dataset, first_refit;
