with unfinished as (
    select run_id from {{ source('history', 'runs') }}
    where status != 'finished'
),

-- A resumed run gains refits and results, and tries again to load what it could not.
steps as (
    select run_id, count(*)::varchar as step
    from {{ source('history', 'refits') }}
    where run_id in (select u.run_id from unfinished as u)
    group by run_id
    union all
    select run_id, dataset || status as step
    from {{ source('history', 'run_results') }}
    where run_id in (select u.run_id from unfinished as u)
    union all
    select run_id, dataset || error as step
    from {{ source('history', 'failures') }}
    where run_id in (select u.run_id from unfinished as u)
),

progress as (
    select run_id, md5(string_agg(step order by step)) as digest
    from steps
    group by run_id
)

select r.run_id, r.model, r.protocol, concat_ws(' ', r.status, r.keep, p.digest) as revision
from {{ source('history', 'runs') }} as r
left join progress as p on r.run_id = p.run_id
