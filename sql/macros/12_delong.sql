-- DeLong's variance is that of the placements: for a default the share of non-defaults below it,
-- for a non-default the share of defaults above it. Both average to the AUC.
create or replace macro auc_se_by(source) as table
    with delong_levels as (
        select key, score, count_if(y = 1)::double as defaults, count_if(y = 0)::double as repaid
        from query_table(source)
        where score is not null and not isnan(score) and y is not null
        group by key, score
    ),

    delong_steps as (
        select
            key, defaults, repaid,
            sum(repaid) over upto - repaid / 2 as repaid_below,
            sum(defaults) over upto - defaults / 2 as defaults_below
        from delong_levels
        window upto as (partition by key order by score rows unbounded preceding)
    ),

    delong_sums as (
        select
            key,
            sum(defaults) as m,
            sum(repaid) as n,
            sum(defaults * repaid_below) / nullif(m * n, 0) as auc,
            fsum(defaults * repaid_below * repaid_below) / (m * n * n) as v2,
            fsum(repaid * defaults_below * defaults_below) / (n * m * m) as w2
        from delong_steps
        group by key
    )

    select
        key, (m + n)::bigint as n, m::bigint as n_defaults, auc,
        sqrt(
            abs(
                (v2 - auc * auc) / nullif(m - 1, 0)
                + (w2 - (1 - auc) * (1 - auc)) / nullif(n - 1, 0)
            )
        ) as auc_se
    from delong_sums;

create or replace macro gini(auc) as 2 * auc - 1;

create or replace macro auc_low(auc, se, z := 1.959963984540054) as
case when auc - z * se < 0 then 0 else auc - z * se end;

create or replace macro auc_high(auc, se, z := 1.959963984540054) as
case when auc + z * se > 1 then 1 else auc + z * se end;
