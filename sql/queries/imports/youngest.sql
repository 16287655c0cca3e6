-- The youngest loans of `imported`, if they default less than half as often as its older half, by
-- more than chance explains (z is 3.3 for one book in 2,000).
with aged as (
    select y, time, cume_dist() over (order by time desc) as share from imported
),

tails as (
    select
        min(a.time) filter (where a.share <= t.share) as since,
        count(*) filter (where a.share <= t.share) as n_young,
        count(*) filter (where a.share > 0.5) as n_old,
        avg(a.y) filter (where a.share <= t.share) as young_rate,
        avg(a.y) filter (where a.share > 0.5) as old_rate,
        avg(a.y) filter (where a.share <= t.share or a.share > 0.5) as rate
    from aged as a
    cross join unnest([0.025, 0.05, 0.1, 0.2, 0.35, 0.5]) as t (share)
    group by t.share
)

select since, young_rate, old_rate
from tails
where
    young_rate < old_rate / 2
    and old_rate - young_rate > 3.3 * sqrt(rate * (1 - rate) * (1 / n_young + 1 / n_old))
order by since
limit 1;
