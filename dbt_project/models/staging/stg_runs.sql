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

-- A run on a stored book follows each load, and may gain scores.
growth as (
    select
        x.run_id,
        bool_and(b.as_of is not null) as is_dated,
        string_agg(concat_ws('/', b.n_loads, x.n_scored, x.n_calls) order by x.dataset)
        filter (where b.is_stored) as state
    from {{ source('history', 'run_results') }} as x
    inner join {{ source('history', 'books') }} as b on x.book_id = b.book_id
    group by x.run_id
),

progress as (
    select run_id, md5(string_agg(step order by step)) as digest
    from steps
    group by run_id
)

select
    r.run_id, r.model, r.protocol,
    coalesce(g.is_dated, false) as is_dated,
    concat_ws(' ', r.status, r.keep, p.digest, g.state) as revision
from {{ source('history', 'runs') }} as r
left join progress as p on r.run_id = p.run_id
left join growth as g on r.run_id = g.run_id
