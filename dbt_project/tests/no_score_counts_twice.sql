-- The grain of stg_scores, on the runs about to be built: a generic test would read them all.
select run_id, dataset, split, pos
from {{ lacking_in('rolling_metrics', ref('stg_scores')) }}
group by run_id, dataset, split, pos
having count(*) > 1
