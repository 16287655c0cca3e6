-- A score as a probability of default, or null if it cannot be one.
create or replace macro _as_pd(score) as case when score between 0 and 1 then score::double end;

-- Takes key, y and score. Gives the rows that have both, y as the double 0 or 1, with pd.
create or replace macro _pd_rows(source) as table
    select * replace (_checked_label(y) as y), _as_pd(score) as pd
    from query_table(source)
    where _is_scored(y, score);

create or replace macro validate_by(source, alpha := 0.05) as table
    with validate_levels as materialized (
        select * from score_levels(source)
    ),

    validate_totals as materialized (
        select
            key,
            count(pd) = count(*) as is_pd,
            sum(y) as all_defaults,
            sum(1 - y) as all_repaid,
            avg(y) as default_rate,
            case when is_pd then favg(squared_error(y, pd)) end as brier,
            case when is_pd then favg(log_loss(y, pd)) end as log_loss,
            case when is_pd then favg(pd) end as mean_pd,
            case when is_pd then fsum((y - pd) * (1 - 2 * pd)) end
            / nullif(sqrt(fsum((1 - 2 * pd) * (1 - 2 * pd) * pd * (1 - pd))), 0) as spiegelhalter_z
        from _pd_rows(source)
        group by key
    ),

    validate_gaps as (
        select
            l.key,
            max(
                abs(
                    l.defaults_upto / nullif(t.all_defaults, 0)
                    - l.repaid_upto / nullif(t.all_repaid, 0)
                )
            ) as ks
        from validate_levels as l
        inner join validate_totals as t on l.key is not distinct from t.key
        group by l.key
    )

    select
        r.*,
        auc_low(r.auc, r.auc_se, z := critical_z(alpha)) as auc_low,
        auc_high(r.auc, r.auc_se, z := critical_z(alpha)) as auc_high,
        gini(r.auc) as gini,
        g.ks, t.brier, t.log_loss, t.mean_pd, t.default_rate, t.spiegelhalter_z
    from _auc_se_of_levels('validate_levels') as r
    inner join validate_totals as t on r.key is not distinct from t.key
    inner join validate_gaps as g on r.key is not distinct from g.key;

create or replace macro jeffreys_p_value(pd, n, n_defaults) as
beta_cdf(pd, n_defaults + 0.5, n - n_defaults + 0.5);

create or replace macro calibration_by(source, bins := 10, edges := null) as table
    with calibration_levels as materialized (
        select * from score_levels(source)
    ),

    calibration_totals as (
        select
            key,
            sum(n) as n,
            count(_as_pd(score)) = count(*) as is_pd,
            list_filter(edges::double[], lambda edge: edge > 0 and edge < 1) as inner_edges
        from calibration_levels
        group by key
    ),

    -- Tied scores go together, to the bin in which the middle of their group falls.
    calibration_bins as (
        select
            l.key,
            case
                when edges is null
                    then floor(_below(l.defaults_upto + l.repaid_upto, l.n) * bins / t.n)
                when t.is_pd
                    then len(list_filter(t.inner_edges, lambda edge: edge <= l.score))
                else error('grade edges are probabilities, but these scores are not')
            end::bigint + 1 as bin,
            min(l.score) as score_low,
            max(l.score) as score_high,
            sum(l.n)::bigint as n,
            sum(l.n_defaults)::bigint as n_defaults,
            fsum(case when t.is_pd then l.n * l.score end) / sum(l.n) as mean_pd
        from calibration_levels as l
        inner join calibration_totals as t on l.key is not distinct from t.key
        group by l.key, bin
    )

    select
        * replace (case
            when edges is null then rank() over (partition by key order by bin)
            else bin
        end as bin),
        n_defaults / n as default_rate,
        jeffreys_p_value(mean_pd, n, n_defaults) as p_value
    from calibration_bins;

comment on macro table validate_by is
'Takes key, y, score. Gives key, n, n_defaults, auc, auc_se, auc_low, auc_high, gini, ks, brier,
log_loss, mean_pd, default_rate, spiegelhalter_z. Those of probabilities need all scores in [0, 1].';
comment on macro jeffreys_p_value is
'Jeffreys test of a grade. A small value says that pd is too low for the defaults that were seen.';
comment on macro table calibration_by is
'Takes key, y, score. Cuts it into bins of about equal size, or at a list of grade edges. Gives key,
bin, score_low, score_high, n, n_defaults, mean_pd, default_rate and the Jeffreys p_value.';
