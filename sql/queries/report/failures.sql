select run_id, dataset, error, count(*) as times, min(refit) as first_refit
from failures
where list_contains($run_ids, run_id)
group by run_id, dataset, error
order by run_id, dataset, first_refit;
