-- The rank correlation of each feature of `cells` with a loan's life, within strata, among the
-- defaults and among the other loans that have ended.
with ranked as (
    select
        feature,
        defaulted,
        stratum,
        -- Mid-ranks as shares of their stratum, centred on zero.
        (rank() over by_value - 1) / count(*) over peers + cume_dist() over by_value - 1 as x,
        (rank() over by_life - 1) / count(*) over peers + cume_dist() over by_life - 1 as y
    from cells
    where value is not null and life is not null
    window
        peers as (partition by feature, defaulted, stratum),
        by_value as (peers order by value),
        by_life as (peers order by life)
)

select
    feature,
    defaulted,
    corr(x, y) as correlation,
    count(*) - count(distinct stratum) as n_effective
from ranked
group by feature, defaulted
-- With a handful of loans, two orders can agree in full by chance.
having n_effective >= 12 and var_pop(x) > 1e-9 and var_pop(y) > 1e-9;
