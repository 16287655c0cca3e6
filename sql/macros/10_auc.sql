-- ROC AUC of the columns `y` and `score` of `source`, per value of its column `key`.
-- A struct makes any grouping key. The AUC is null for a single class.
create or replace macro auc_by(source) as table
-- One row per distinct score, so that ties are handled once and the window stays small.
    with auc_levels as (
        select key, score, count_if(y = 1)::double as defaults, count_if(y = 0)::double as repaid
        from query_table(source)
        where score is not null and not isnan(score) and y is not null
        group by key, score
    ),

    auc_steps as (
        select
            key, defaults, repaid,
            sum(repaid)
                over (partition by key order by score rows unbounded preceding)
                as repaid_upto
        from auc_levels
    )

    select
        key,
        sum(defaults + repaid)::bigint as n,
        sum(defaults)::bigint as n_defaults,
        sum(defaults * (repaid_upto - repaid / 2)) / nullif(sum(defaults) * sum(repaid), 0) as auc
    from auc_steps
    group by key;
