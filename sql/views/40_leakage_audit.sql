-- Judged from the settings, the dates and each refit's training prefix: not from the ranges that
-- the schedule worked out, which are what is being audited.
create or replace view leakage_audit as
with trained as (
    select
        e.run_id, e.dataset, e.evaluation, e.lag_effective, r.mode,
        f.refit, f.train_n
    from _runs as r
    inner join _evaluations as e on r.run_id = e.run_id
    inner join _refits as f on e.evaluation = f.evaluation
    where r.protocol = 'stream'
),

stored as (
    select
        t.run_id, t.dataset, t.lag_effective, t.refit, t.train_n, c.pos,
        c.on_arrival or t.mode = 'arrival' as on_arrival
    from trained as t
    inner join _committed as c on t.evaluation = c.evaluation and t.refit = c.refit
    union all
    select
        t.run_id, t.dataset, t.lag_effective, t.refit, t.train_n, s.pos,
        t.mode = 'arrival' as on_arrival
    from trained as t
    inner join _superseded as s on t.evaluation = s.evaluation and t.refit = s.refit
),

-- When each loan arrived, and when all labels up to its own were known.
calendar as (
    select
        e.run_id, e.dataset, o.pos, o.time,
        max(o.time + _as_interval(r.calendar_lag))
            over (partition by e.run_id, e.dataset order by o.pos rows unbounded preceding)
            as all_due
    from _runs as r
    inner join _evaluations as e on r.run_id = e.run_id
    inner join _outcomes as o on e.book = o.book
    where r.calendar_lag is not null
)

select s.run_id, s.dataset, s.refit, s.train_n, s.pos
from stored as s
left join
    calendar as loan
    on s.run_id = loan.run_id and s.dataset = loan.dataset and s.pos = loan.pos
left join calendar as label
    on s.run_id = label.run_id and s.dataset = label.dataset and s.train_n - 1 = label.pos
where
    s.pos < s.train_n
    or (s.on_arrival and s.pos < s.train_n + s.lag_effective)
    or label.all_due >= loan.time;
