-- How well each feature of `feature_cells` separates the labels by itself, read in two ways.
-- `filled` is the share of rows that a reading rests on, in the class where that is less.
with labelled as (
    select feature, is_text, value, y
    from feature_cells
    where y is not null
),

sizes as (
    select feature, count_if(y = 1) as all_defaults, count_if(y = 0) as all_repaid
    from labelled
    group by feature
),

-- First reading: the order of the values, in either direction.
by_order as (  -- noqa: ST03
    select feature as key, value as score, y
    from labelled
    where not is_text
),

-- Second reading: the default rate of each value, of which "missing" is one.
-- Rare values are pooled, or an id would look perfect.
common_levels as (
    select feature, value, avg(y) as rate
    from labelled
    group by feature, value
    having count(*) >= 5
),

by_level as (  -- noqa: ST03
    select labelled.feature as key, labelled.y, coalesce(common_levels.rate, 0.5) as score
    from labelled
    left join common_levels
        on
            labelled.feature = common_levels.feature
            and labelled.value is not distinct from common_levels.value
),

readings as (
    select key, n, n_defaults, greatest(auc, 1 - auc) as auc from auc_by('by_order')
    union all
    select key, n, n_defaults, auc from auc_by('by_level')
)

select
    readings.key as feature,
    readings.auc,
    least(
        readings.n_defaults / sizes.all_defaults,
        (readings.n - readings.n_defaults) / sizes.all_repaid
    ) as filled
from readings
inner join sizes on readings.key = sizes.feature
-- With fewer rows, chance alone separates them too often.
where readings.n >= 20 and readings.n_defaults between 5 and readings.n - 5
order by readings.auc;
