select
    c.run_id, r.model, c.dataset, c.split, c.pos, c.time, c.y, c.score,
    coalesce(r.score_kind = 'probability', true)
    and bool_and(c.score between 0 and 1) over (partition by c.run_id, c.dataset, c.split) as is_pd
from {{ source('history', 'committed') }} as c
inner join {{ source('history', 'runs') }} as r on c.run_id = r.run_id
inner join {{ source('history', 'run_results') }} as x
    on c.run_id = x.run_id and c.dataset = x.dataset
where c.resolved and x.n_failures = 0
