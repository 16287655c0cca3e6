-- No row is added for an export that neither changes a loan nor moves the day or the clock.
insert into _loads by name
with latest as (
    select max(load) as load, max(as_of) as as_of, max(clock) as clock from _loads
    where book = $book
),

totals as (
    select
        count(*) as n_loans,
        count(*) filter (where l.default_time <= l.time + _as_interval(b.horizon)) as n_defaults
    from _loans as l
    inner join _books as b on l.book = b.book
    where l.book = $book and l.known_until is null
)

select
    $book::integer as book,
    coalesce(p.load, 0) + 1 as load,
    $as_of::date as as_of,
    case when $reports_outcomes then _end_of($as_of) else p.clock end as clock,
    t.n_loans, t.n_defaults,
    $n_left_out::bigint as n_left_out
from latest as p
cross join totals as t
where $has_changes or p.as_of < $as_of or ($reports_outcomes and p.clock < _end_of($as_of))
returning load;
