-- What became of the loans that each feature of `cells` marks out, in four ways. `expected` is the
-- number of defaults that as many loans of the same dates had.
with levels as (
    select
        feature,
        value,
        defaulted,
        count(*) as n,
        count_if(repaid) as n_repaid,
        sum(usual_rate) as expected
    from cells
    group by feature, value, defaulted
),

commonest as (
    select feature, arg_max(value, (n, -value)) as value
    from levels
    where not defaulted and value is not null
    group by feature
),

-- Each loan is left out of the rate that it is judged by, or rare values would pass by chance.
with_peers as (
    select
        *,
        sum(n) over same_value - 1 as peers,
        sum(n * defaulted::int) over same_value - defaulted::int as defaulted_peers
    from levels
    window same_value as (partition by feature, value)
),

marked as (
    select
        l.*,
        unnest([
            case when l.value is null then 'missing' else 'filled' end,
            case when l.value != c.value then 'unusual' end,
            case when l.peers >= 3 and l.defaulted_peers >= 0.95 * l.peers then 'telling' end
        ]) as mark
    from with_peers as l
    left join commonest as c on l.feature = c.feature
)

select
    feature,
    mark,
    sum(n)::bigint as n,
    sum(n * defaulted::int)::bigint as n_defaults,
    sum(n_repaid)::bigint as n_repaid,
    sum(expected) as expected,
    count(distinct value) as n_values
from marked
where mark is not null
group by feature, mark
order by feature, mark;
