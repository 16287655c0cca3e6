-- The refits on a stored book that had more defaults, or more other loans, than the book knew of
-- the day before. A dataset may hold only a part of its book, so fewer are no fault.
create or replace view _refits_with_hindsight as
with loans_now as (
    select book, pos, time from _loans
    where known_until is null
),

made as (
    select
        f.*, e.book,
        coalesce(f.refit_date, l.time::date) - 1 as eve,
        coalesce(
            f.refit_date - _as_interval(s.calendar_lag) - _as_interval(s.train_window),
            '-infinity'::timestamp
        ) as oldest
    from _evaluations as e
    inner join _settings as s on e.run_id = s.run_id
    inner join _refits as f on e.evaluation = f.evaluation
    inner join loans_now as l on e.book = l.book and f.first_arrival = l.pos
    where e.known_from is not null
),

informed as (
    select m.*, b.known_on as load_day
    from made as m
    inner join _books_on(m.eve) as b on m.book = b.book
),

loaded as (
    select distinct b.*, i.load_day
    from _books_alone as b
    inner join informed as i on b.book = i.book
),

clocked as (select * from _on_the_clock('loaded', null::date[], load_day, null, false)),

known as (
    select
        k.book, k.load_day, l.time,
        sum(count_if(k.y = 1)) over known_so_far as n_defaults,
        sum(count_if(k.y = 0)) over known_so_far as n_others
    from _loans_of('clocked') as k
    inner join loans_now as l on k.book = l.book and k.pos = l.pos
    where k.y is not null
    group by k.book, k.load_day, l.time
    window known_so_far as (partition by k.book, k.load_day order by l.time)
)

select i.evaluation, i.refit
from informed as i
asof left join known as due
    on i.book = due.book and i.load_day = due.load_day and i.train_until >= due.time
asof left join known as old
    on i.book = old.book and i.load_day = old.load_day and i.oldest > old.time
where
    i.train_defaults > coalesce(due.n_defaults, 0) - coalesce(old.n_defaults, 0)
    or i.train_n - i.train_defaults > coalesce(due.n_others, 0) - coalesce(old.n_others, 0);

-- Judged from the settings, the dates and the rows that each refit was handed: not from the ranges
-- that the protocol worked out for scoring, which are what is being audited.
create or replace view leakage_audit as
with trained as (
    select
        e.run_id, e.dataset, e.evaluation, e.lag_effective, e.run_mode,
        f.refit, f.train_n, f.train_stop, f.train_until, f.refit_date,
        h.refit is not null as has_hindsight
    from _evaluated as e
    inner join _refits as f on e.evaluation = f.evaluation
    left join _refits_with_hindsight as h on f.evaluation = h.evaluation and f.refit = h.refit
    where e.protocol = 'stream'
),

stored as (
    select t.*, c.pos, c.on_arrival or t.run_mode = 'arrival' as on_arrival
    from trained as t
    inner join _committed as c on t.evaluation = c.evaluation and t.refit = c.refit
    union all
    select t.*, s.pos, t.run_mode = 'arrival' as on_arrival
    from trained as t
    inner join _superseded as s on t.evaluation = s.evaluation and t.refit = s.refit
),

-- When each loan arrived, and when the labels of all loans up to that moment were known.
calendar as (
    select
        e.run_id, e.dataset, l.pos, l.time,
        max(l.time + _as_interval(e.calendar_lag))
            over (partition by e.run_id, e.dataset order by l.time) as all_due
    from _evaluated as e
    inner join _loans as l on e.book = l.book
    where e.calendar_lag is not null and l.known_until is null
),

due as (
    select distinct run_id, dataset, time, all_due from calendar
)

select s.run_id, s.dataset, s.refit, s.train_n, s.pos
from stored as s
left join calendar as loan
    on s.run_id = loan.run_id and s.dataset = loan.dataset and s.pos = loan.pos
left join due as label
    on s.run_id = label.run_id and s.dataset = label.dataset and s.train_until = label.time
where
    s.pos < s.train_stop + s.on_arrival::integer * s.lag_effective
    or label.all_due >= least(loan.time, s.refit_date)
    or loan.time < s.refit_date
    or s.has_hindsight;
