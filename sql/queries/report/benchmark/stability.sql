-- Each book gets the shortest round window, of time if it has dates, that makes about a dozen.
with chosen as (select unnest($run_ids) as run_id),

streams as materialized (
    select * from _judged_sets('chosen', null, null, null, null, false, null)
    where split is null
),

spans as (
    select book, count(*) as n_rows, max(time) - min(time) as span
    from _loans
    where book in (select s.book from streams as s)
    group by book
),

sizes as materialized (
    select
        s.book,
        min(m.factor * pow(10, p.power)::bigint) filter (
            where m.factor * pow(10, p.power) * 12 >= s.n_rows
        ) as positions,
        first(d.duration order by _as_interval(d.duration)) filter (
            where _as_interval(d.duration) * 12 >= s.span and s.span > interval 1 day
        ) as duration
    from spans as s
    cross join unnest([1, 2, 5]) as m (factor)
    cross join range(2, 10) as p (power)
    cross join unnest(['1d', '7d', '1mo', '3mo', '6mo', '12mo', '24mo', '60mo']) as d (duration)
    group by s.book
),

periods as materialized (
    select s.key, z.positions, z.duration, _as_interval(z.duration) as period
    from streams as s
    inner join sizes as z on s.book = z.book
),

windowed as (
    select
        c.*,
        if(
            z.period is null,
            window_start(c.pos, z.positions),
            epoch_ms(window_start(c.time, z.period))
        ) as window_start
    from _watched_rows('streams', null, null) as c
    inner join periods as z on c.key = z.key
)

select
    w.* replace (
        _reportable(w.auc, w.n, w.n_defaults) as auc,
        _reportable(w.auc_low, w.n, w.n_defaults) as auc_low,
        _reportable(w.auc_high, w.n, w.n_defaults) as auc_high
    ),
    z.positions, z.duration
from _stability_of('streams', 'windowed', 0.05, null) as w
inner join streams as s on w.run_id = s.run_id and w.dataset = s.dataset
inner join periods as z on s.key = z.key
order by s.key, w.window_start;
