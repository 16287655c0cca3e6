-- A score as a probability of default, or null if it cannot be one.
create or replace macro _as_pd(score) as case when score between 0 and 1 then score::double end;

-- Takes key, y and score. Gives the rows that have both, y as the double 0 or 1, with pd.
create or replace macro _pd_rows(source) as table
    select * replace (_checked_label(y) as y), _as_pd(score) as pd
    from query_table(source)
    where _is_scored(y, score);

-- Takes key, y, score and weight, with nothing missing. Gives the columns of validate_by, and
-- effective_defaults. All are weighted but the counts and spiegelhalter_z.
create or replace macro _validate_by(source, alpha, weighted) as table
    with validate_rows as (
        select key, y, _as_pd(score) as pd, _mass(weight, weighted) as w from query_table(source)
    ),

    validate_totals as (
        select
            key,
            count(pd) = count(*) as is_pd,
            case when weighted then nullif(fsum(w), 0) else count(*) end as total,
            case when weighted then fsum(w * y) else sum(y) end / total as default_rate,
            case when is_pd then fsum(w * squared_error(y, pd)) / total end as brier,
            case when is_pd then fsum(w * log_loss(y, pd)) / total end as log_loss,
            case when is_pd then fsum(w * pd) / total end as mean_pd,
            case when is_pd then fsum((y - pd) * (1 - 2 * pd)) end
            / nullif(sqrt(fsum((1 - 2 * pd) * (1 - 2 * pd) * pd * (1 - pd))), 0) as spiegelhalter_z
        from validate_rows
        group by key
    ),

    validate_level as (select critical_z(alpha) as z),

    validate_ranking as (
        select
            r.*,
            auc_low(r.auc, r.auc_se, z := l.z) as auc_low,
            auc_high(r.auc, r.auc_se, z := l.z) as auc_high
        from _separation_by(source, weighted) as r
        cross join validate_level as l
    )

    select
        r.* exclude (ks, average_precision),
        gini(r.auc) as gini,
        gini(r.auc_low) as gini_low,
        gini(r.auc_high) as gini_high,
        r.ks, r.average_precision, t.brier, t.log_loss, t.mean_pd, t.default_rate, t.spiegelhalter_z
    from validate_ranking as r
    inner join validate_totals as t on r.key is not distinct from t.key;

create or replace macro validate_by(source, alpha := 0.05) as table
    with validate_loans as materialized (select * from _scored_rows(source))

    select
        * exclude (effective_defaults, gini_low, gini_high, average_precision),
        gini_low, gini_high, average_precision
    from _validate_by('validate_loans', alpha, false);

-- An AUC that has not moved and has no spread is no evidence either way, not NaN.
create or replace macro initial_auc_p_value(initial_auc, auc, auc_se) as
case
    when initial_auc < 0 or initial_auc > 1 then error('the initial AUC must lie in [0, 1]')
    when auc = initial_auc and auc_se = 0 then 0.5
    else normal_cdf((auc - initial_auc) / auc_se)
end;

comment on macro table validate_by is
'Takes key, y, score. Gives key, n, n_defaults, auc, auc_se, auc_low, auc_high, gini, ks, brier,
log_loss, mean_pd, default_rate, spiegelhalter_z, gini_low, gini_high, average_precision. Those of
probabilities need all scores in [0, 1].';
comment on macro initial_auc_p_value is
'The one-sided test of the ECB. A small value says that the AUC has fallen below the initial one.';
