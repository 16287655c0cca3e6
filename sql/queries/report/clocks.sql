-- Whether each chosen run can be shown as of a day, and whether it came after that day to a stored
-- book that already had runs.
with entries as (
    select
        e.run_id,
        e.kind = 'own' and b.horizon is not null as has_clock,
        e.known_from > $as_of and min(e.known_from) over (partition by e.book) <= $as_of
            as came_later
    from _evaluations as e
    left join _books as b on e.book = b.book
)

select
    r.run_id, r.model,
    bool_and(coalesce(e.has_clock, false)) and r.protocol != 'iid' as has_clock,
    bool_and(coalesce(e.came_later, false)) as came_later
from _runs as r
left join entries as e on r.run_id = e.run_id
where coalesce(list_contains($run_ids::varchar[], r.run_id), true)
group by r.run_id, r.model, r.protocol
order by r.run_id;
