create or replace macro _reportable_ranking(figures) as table
    select
        * replace (
            _reportable(auc, n, n_defaults) as auc,
            _reportable(auc_se, n, n_defaults) as auc_se,
            _reportable(auc_low, n, n_defaults) as auc_low,
            _reportable(auc_high, n, n_defaults) as auc_high,
            _reportable(gini, n, n_defaults) as gini,
            _reportable(gini_low, n, n_defaults) as gini_low,
            _reportable(gini_high, n, n_defaults) as gini_high,
            _reportable(ks, n, n_defaults) as ks,
            _reportable(average_precision, n, n_defaults) as average_precision
        )
    from query_table(figures);

create or replace macro validate_runs(
    chosen, alpha := 0.05, initial_auc := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with validated_sets as materialized (
        select * from _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode)
    ),

    -- The AUC on arrival stands beside a refresh run's. Under a selection the stored one will not
    -- do, so those scores are judged too, under the negated keys.
    validated_modes as materialized (
        select * from validated_sets
        union all
        select * replace (-key as key, -whole_key as whole_key, 'arrival' as "mode") -- noqa: RF06
        from validated_sets as s
        where s.mode = 'refresh' and not is_unselected
    ),

    validated_scores as materialized (
        select key, y, score, weight from _judged_labels('validated_modes', "by")
    ),

    validated_keys as materialized (
        select * from _validate_by('validated_scores', alpha, weighted)
    ),

    validated_figures as (
        select
            s.key,
            case
                when s.is_unselected then s.status else _status(s.error, s.n_failures, v.auc)
            end as status,
            v.n, v.n_defaults, v.effective_defaults, v.auc,
            case
                when s.mode = 'arrival' then v.auc
                when s.is_unselected then s.auc_arrival
                else a.auc
            end as auc_arrival,
            v.auc_se, v.auc_low, v.auc_high, v.gini, v.gini_low, v.gini_high, v.ks,
            v.average_precision,
            case when s.may_be_pd then v.brier end as brier,
            case when s.may_be_pd then v.log_loss end as log_loss,
            case when s.may_be_pd then v.mean_pd end as mean_pd,
            v.default_rate,
            case when s.may_be_pd then v.spiegelhalter_z end as spiegelhalter_z,
            initial_auc_p_value(initial_auc::double, v.auc, v.auc_se) as p_initial
        from validated_sets as s
        left join _reportable_ranking('validated_keys') as v on s.key = v.key
        left join _reportable_ranking('validated_keys') as a on -s.key = a.key
        qualify _has_a_row(v.n, count(v.n) over (partition by s.whole_key), s.segment)
    )

    select * exclude (key) from _headed('validated_sets', 'validated_figures', "by")
    order by key;

create or replace macro validate(
    run, alpha := 0.05, initial_auc := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id)

    select * from validate_runs(
        'the_run', alpha := alpha, initial_auc := initial_auc,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table validate is
'Ranking and probability figures of a run, one row per dataset, split and segment.';
comment on macro table validate_runs is
'validate for the runs in the column run_id of a table. It reads no other scores.';
