-- No row is added for an export that leaves the book, its day and its clock as they are.
insert into _loads by name
with latest as (
    select
        max(load) as load, max(as_of) as as_of, max(clock) as clock,
        arg_max(contents, load) as contents
    from _loads
    where book = $book
),

totals as (
    select
        count(*) as n_loans,
        count(*) filter (where l.default_time <= l.time + _as_interval(b.horizon)) as n_defaults
    from _loans as l
    inner join _books as b on l.book = b.book
    where l.book = $book and l.known_until is null
),

this as (
    select
        b.book, t.n_loans, t.n_defaults,
        coalesce(p.load, 0) + 1 as load,
        $as_of::date as as_of,
        case when $reports_outcomes then _end_of($as_of) else p.clock end as clock,
        $n_left_out::bigint as n_left_out,
        struct_pack(b.has_exposure, b.has_loss, b.attributes) as contents
    from _books as b
    cross join latest as p
    cross join totals as t
    where b.book = $book
)

select n.*
from this as n
cross join latest as p
where $has_changes or p.as_of < n.as_of or p.clock < n.clock or p.contents != n.contents
returning load;
