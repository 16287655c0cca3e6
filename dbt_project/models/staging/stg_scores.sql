select
    j.run_id, j.model, j.dataset, j.split, j.pos, j.time, j.y, j.score,
    coalesce(r.score_kind = 'probability', true)
    and bool_and(j.score between 0 and 1) over (partition by j.run_id, j.dataset, j.split) as is_pd
from {{ source('history', 'judged_scores') }} as j
inner join {{ source('history', 'runs') }} as r on j.run_id = r.run_id
