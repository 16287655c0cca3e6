-- The grain of stg_scores, on the runs about to be built: a generic test would read them all.
select run_id, dataset, split, pos
from {{ ref('stg_scores') }}
where {{ is_lacking_in('rolling_metrics') }}
group by run_id, dataset, split, pos
having count(*) > 1
