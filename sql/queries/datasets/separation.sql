-- How well each feature of `cells` tells defaults from other loans of the same stratum.
-- `target` is 1 for a default, 0 for a loan that it is set against, and null for the rest.
-- A feature is read by the order of its values, and by the default rate of each value.
with labelled as (
    select feature, is_text, value, stratum, half, target as y
    from cells
    where target is not null
),

sizes as (
    select feature, sum(y) as all_defaults, sum(1 - y) as all_others, avg(y) as overall_rate
    from labelled
    group by feature
),

-- Each half of the loans is scored with the rates of the other, or an id would look perfect.
-- "Missing" is a value.
level_rates as (
    select feature, value, 1 - half as scored_half, avg(y) as rate
    from labelled
    group by feature, value, half
    having count(*) >= 3
),

scores as (  -- noqa: ST03
    select { 'feature': feature, 'by_level': false, 'stratum': stratum } as key, value as score, y
    from labelled
    where not is_text
    union all
    select
        { 'feature': l.feature, 'by_level': true, 'stratum': l.stratum } as key,
        coalesce(r.rate, s.overall_rate) as score,
        l.y
    from labelled as l
    inner join sizes as s on l.feature = s.feature
    left join level_rates as r
        on l.feature = r.feature and l.half = r.scored_half and l.value is not distinct from r.value
    where l.feature in (select level_rates.feature from level_rates)
),

by_stratum as (
    select unnest(key), auc, n_defaults, n - n_defaults as n_others  -- noqa: AL03
    from auc_by('scores')
    where auc is not null
),

pooled as (
    select
        feature,
        by_level,
        weighted_avg(auc, n_defaults) as auc,
        -- The smaller class of each stratum decides how far chance can move its AUC.
        sum(n_defaults) ** 2 / sum(n_defaults + n_defaults ** 2 / n_others) as n_effective,
        sum(n_defaults) as n_defaults,
        sum(n_others) as n_others
    from by_stratum
    group by feature, by_level
)

select p.feature, p.by_level, p.auc, p.n_effective
from pooled as p
inner join sizes as s on p.feature = s.feature
-- An order says little of a feature that is seldom filled in.
where p.n_defaults >= 0.1 * s.all_defaults and p.n_others >= 0.1 * s.all_others
order by p.feature, p.by_level;
