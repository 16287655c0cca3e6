-- A book as it stood on the day, and the periods to show it in: quarters, unless it is so young
-- that it needs months, or so long or so thin that it needs years.
with the_book as materialized (
    select * from _books_alone
    where book = $book
),

clocked as materialized (
    select * from _on_the_clock('the_book', null::date[], $as_of::date, null, false)
),

totals as (
    select
        count(*) as n_loans,
        count(*) filter (where resolved and y = 1) as n_defaults,
        min(time)::date as first_loan,
        max(time)::date as last_loan,
        date_diff('month', first_loan, last_loan) + 1 as n_months
    from _loans_of('clocked')
),

latest_load as (
    select arg_max(l.n_left_out, l.load) as n_left_out
    from _loads as l
    inner join clocked as c on l.book = c.book and coalesce(l.as_of <= c.known_on, true)
)

select
    t.*, l.n_left_out,
    c.is_dated, c.has_default_times, c.own_horizon as horizon,
    least(c.book_as_of, $as_of::date) as as_of,
    coalesce($as_of::date < b.book_as_of, false) as is_wound_back,
    c.clock::date as outcomes_until,
    case
        when t.n_months > 120 or t.n_defaults / t.n_months < 4 and t.n_months > 24 then 12
        when t.n_months > 12 then 3
        else 1
    end as period_months
from clocked as c
inner join _books_on(null::date) as b on c.book = b.book
cross join totals as t
cross join latest_load as l;
