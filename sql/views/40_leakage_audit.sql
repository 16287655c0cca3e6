-- Judged from the settings, the dates and the rows that each refit was handed: not from the ranges
-- that the protocol worked out for scoring, which are what is being audited.
create or replace view leakage_audit as
with trained as (
    select
        e.run_id, e.dataset, e.evaluation, e.lag_effective, e.run_mode,
        f.refit, f.train_n, f.train_stop, f.train_until
    from _evaluated as e
    inner join _refits as f on e.evaluation = f.evaluation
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
    or label.all_due >= loan.time;
