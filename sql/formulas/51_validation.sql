-- A score as a probability of default, or null if it cannot be one.
create or replace macro _as_pd(score) as case when score between 0 and 1 then score::double end;

-- Takes key, y and score. Gives the rows that have both, y as the double 0 or 1, with pd.
create or replace macro _pd_rows(source) as table
    select * replace (_checked_label(y) as y), _as_pd(score) as pd
    from query_table(source)
    where _is_scored(y, score);

create or replace macro validate_by(source, alpha := 0.05) as table
    with validate_totals as (
        select
            key,
            count(pd) = count(*) as is_pd,
            avg(y) as default_rate,
            case when is_pd then favg(squared_error(y, pd)) end as brier,
            case when is_pd then favg(log_loss(y, pd)) end as log_loss,
            case when is_pd then favg(pd) end as mean_pd,
            case when is_pd then fsum((y - pd) * (1 - 2 * pd)) end
            / nullif(sqrt(fsum((1 - 2 * pd) * (1 - 2 * pd) * pd * (1 - pd))), 0) as spiegelhalter_z
        from _pd_rows(source)
        group by key
    )

    select
        r.* exclude (ks),
        auc_low(r.auc, r.auc_se, z := critical_z(alpha)) as auc_low,
        auc_high(r.auc, r.auc_se, z := critical_z(alpha)) as auc_high,
        gini(r.auc) as gini,
        r.ks, t.brier, t.log_loss, t.mean_pd, t.default_rate, t.spiegelhalter_z
    from _ranking_by(source) as r
    inner join validate_totals as t on r.key is not distinct from t.key;

create or replace macro jeffreys_p_value(pd, n, n_defaults) as
beta_cdf(pd, n_defaults + 0.5, n - n_defaults + 0.5);

create or replace macro calibration_by(source, bins := 10, edges := null) as table
    with calibration_rows as (
        select key, y, score, pd from _pd_rows(source)
    ),

    calibration_keys as materialized (
        select
            key,
            row_number() over ()::integer as id,
            count(*) as n,
            count(pd) = count(*) as is_pd,
            list_filter(edges::double[], lambda edge: edge > 0 and edge < 1) as inner_edges
        from calibration_rows
        group by key
    ),

    -- Tied scores go together, to the bin in which the middle of their group falls.
    calibration_places as (
        select
            k.id, r.y, r.score,
            _mid_rank(rank() over scores, count(*) over scores) as middle
        from calibration_rows as r
        inner join calibration_keys as k on r.key is not distinct from k.key
        window scores as (partition by k.id order by r.score)
    ),

    calibration_bins as (
        select
            any_value(k.key) as key,
            case
                when edges is null then floor(r.middle * bins / k.n)
                when k.is_pd then len(list_filter(k.inner_edges, lambda edge: edge <= r.score))
                else error('grade edges are probabilities, but these scores are not')
            end::bigint + 1 as bin,
            min(r.score) as score_low,
            max(r.score) as score_high,
            count(*) as n,
            sum(r.y)::bigint as n_defaults,
            favg(case when k.is_pd then r.score::double end) as mean_pd
        from calibration_places as r
        inner join calibration_keys as k on r.id = k.id
        group by k.id, bin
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
