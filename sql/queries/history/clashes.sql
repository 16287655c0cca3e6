-- The datasets whose rows do not mean the same in all of the runs.
select e.dataset
from _evaluations as e
inner join _runs as r on e.run_id = r.run_id
where list_contains($run_ids, e.run_id) and e.book is not null
group by e.dataset
having count(distinct e.book) > 1
order by e.dataset;
