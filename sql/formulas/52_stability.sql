-- Takes what `_in_cohorts` takes, with weight, train_n, score and y (null until a loan is mature).
-- Gives the columns of stability_by. A score is binned as `stated_score`, as its owner reads it.
create or replace macro _stability_by(source, alpha, weighted) as table
    with stability_loans as materialized (select * from _in_cohorts(source)),

    stability_cohorts as materialized (select * from _cohorts('stability_loans', weighted)),

    stability_subjects as (select distinct key, 0 as subject from stability_cohorts),

    stability_scores as materialized (
        select key, cohort, is_reference, weight, 0 as subject, stated_score::double as number
        from _with_is_reference('stability_loans', 'stability_cohorts')
    ),

    stability_reference as (
        select * from stability_scores
        where is_reference
    ),

    stability_deciles as materialized (
        select * from _deciles('stability_subjects', 'stability_reference')
    ),

    stability_tallies as (
        select * from _number_tallies('stability_deciles', 'stability_scores', weighted)
    ),

    stability_bins as (select * from _psi_bins('stability_cohorts', 'stability_tallies')),

    stability_judged as materialized (
        select key as whole, window_id as key, y, score, weight from stability_loans
        where is_selected and y is not null
    ),

    stability_rates as (
        select
            key,
            fsum(weight * y) / nullif(fsum(weight), 0) as default_rate,
            case
                when bool_and(count(_as_pd(score)) = count(*)) over (partition by whole)
                    then fsum(weight * _as_pd(score)) / nullif(fsum(weight), 0)
            end as mean_pd
        from stability_judged
        group by whole, key
    )

    select
        p.key, p.window_start,
        coalesce(r.n, 0) as n,
        coalesce(r.n_defaults, 0) as n_defaults,
        r.effective_defaults, r.auc, r.auc_se,
        auc_low(r.auc, r.auc_se, z := critical_z(alpha)) as auc_low,
        auc_high(r.auc, r.auc_se, z := critical_z(alpha)) as auc_high,
        t.default_rate, t.mean_pd, p.psi, p.n_empty_bins, p.p_value,
        p.n as n_scored,
        p.is_reference
    from _psi('stability_bins') as p
    left join _ranking_by('stability_judged', weighted) as r on p.window_id = r.key
    left join stability_rates as t on p.window_id = t.key;

create or replace macro stability_by(source, alpha := 0.05) as table
    with stable_rows as materialized (
        select
            key, window_start, score,
            case when _is_scored(y, score) then _checked_label(y)::tinyint end as y
        from query_table(source)
        where window_start is not null and _is_scored(0, score)
    ),

    stable_keys as materialized (select * from _key_ids('stable_rows')),

    stable_loans as (
        select
            k.id as key, r.window_start, r.y, r.score, r.score as stated_score, 1::double as weight,
            true as is_selected, false as in_sample, null::boolean as in_reference,
            null::integer as train_n
        from stable_rows as r
        inner join stable_keys as k on r.key is not distinct from k.key
    )

    select k.key, w.* exclude (key, effective_defaults)
    from _stability_by('stable_loans', alpha, false) as w
    inner join stable_keys as k on w.key = k.id;

comment on macro table stability_by is
'Takes key, window_start, y, score. Gives key, window_start, and of the rows with a label n,
n_defaults, auc, auc_se, auc_low, auc_high, default_rate, mean_pd. Of all n_scored rows it gives
psi, n_empty_bins and p_value, against the earliest windows, which are marked is_reference.';
