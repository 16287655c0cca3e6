-- The datasets whose rows do not mean the same in all of the runs.
select dataset
from _evaluated_now
where list_contains($run_ids, run_id) and book is not null
group by dataset
having count(distinct _data_key(is_stored, book, fingerprint)) > 1
order by dataset;
