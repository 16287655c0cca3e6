-- Takes cohorts, and the outcomes of each at an `age`, as `_defaults_by_age` gives them with the
-- cohort as key. Marks the reference for outcomes. The development sample flatters, so by default
-- that is the earliest mature windows after it. The latest is left out, or a book's first wave of
-- defaults would become the standard that it is held to.
create or replace macro _outcome_cohorts(cohorts, outcomes) as table
    with outcome_windows as (
        select
            o.* exclude (key),
            c.key, c.cohort, c.window_id, c.window_start, c.is_selected, c.in_reference,
            not c.in_sample and bool_and(o.n = o.n_loans) over (partition by c.window_id, o.age)
                as may_serve,
            case when may_serve then c.window_start end as serving_start
        from query_table(outcomes) as o
        inner join query_table(cohorts) as c on o.key = c.cohort
    )

    select
        *,
        coalesce(
            in_reference,
            may_serve
            and _is_among_earliest([key, age], window_start, n_defaults * may_serve::int, 100, 2)
            and (
                window_start < max(serving_start) over (partition by key, age)
                or window_start = min(serving_start) over (partition by key, age)
            )
        ) as is_reference
    from outcome_windows;

-- Takes those rows. Gives one for each window and age, beside its reference.
create or replace macro _outcome_windows(marked) as table
    with outcome_references as (
        select
            key, age,
            sum(n)::bigint as n_reference,
            sum(n_defaults)::bigint as reference_defaults,
            fsum(defaulted) / nullif(fsum(total), 0) as reference_rate
        from query_table(marked)
        where is_reference
        group by key, age
    ),

    outcome_sums as (
        select
            key, age, window_id, window_start,
            bool_and(n = n_loans) as is_mature,
            bool_or(is_reference) as is_reference,
            sum(n)::bigint as n,
            sum(n_defaults)::bigint as n_defaults,
            fsum(defaulted) / nullif(fsum(total), 0) as default_rate
        from query_table(marked)
        where is_selected
        group by key, age, window_id, window_start
    )

    select w.*, r.* exclude (key, age)
    from outcome_sums as w
    left join outcome_references as r on w.key = r.key and w.age = r.age;

-- One rate over another. No default where none was expected is just as expected.
create or replace macro _rate_ratio(rate, expected) as
case when rate = 0 and expected = 0 then 1 else rate / expected end;

create or replace macro _early_default_findings(sets, cohorts, loans, weighted) as table
    with early_loans as (
        select l.cohort as key, l.time, l.default_time, l.weight, s.clock
        from query_table(loans) as l
        inner join query_table(sets) as s on l.key = s.key
        where s.has_default_times
    ),

    early_outcomes as (select * from _defaults_by_age('early_loans', [3, 6], weighted)),

    early_cohorts as materialized (select * from _outcome_cohorts(cohorts, 'early_outcomes'))

    select
        w.key, w.window_start, 'early_default' as check_name,
        w.age as subject_place,
        w.age || 'mo' as subject,
        w.n,
        _rate_ratio(w.default_rate, w.reference_rate) as value,
        w.reference_rate as standard,
        fisher_p_value(w.n, w.n_defaults, w.n_reference, w.reference_defaults) as p_value,
        _why_unlit(w.is_mature, w.is_reference, w.n, w.n_reference, value is not null) as note
    from _outcome_windows('early_cohorts') as w;

-- The outcomes of each cohort at the horizon, in the form of `_defaults_by_age`.
create or replace macro _defaults_at_horizon(loans) as table
    select
        cohort as key, 0 as age,
        count(*) as n_loans,
        count(y) as n,
        count(case when y = 1 then 1 end) as n_defaults,
        n as total,
        n_defaults as defaulted
    from query_table(loans)
    group by cohort;

-- Takes the cohorts as `_outcome_cohorts` marks them at the horizon. A reference is ranked under
-- its key, in place of a window_id. DeLong's variance needs some ten loans of each class.
create or replace macro _gini_findings(marked, loans, weighted) as table
    with gini_scores as materialized (
        select window_id as key, y, score, weight from query_table(loans)
        where is_selected and y is not null
        union all
        select key::ubigint as key, y, score, weight from _with_is_reference(loans, marked)
        where is_reference and y is not null
    ),

    gini_rankings as materialized (
        select *, least(coalesce(effective_defaults, n_defaults), n - n_defaults) >= 10 as is_enough
        from _ranking_by('gini_scores', weighted)
    )

    select
        w.key, w.window_start, 'gini' as check_name, 0 as subject_place, 'score' as subject, w.n,
        gini(r.auc) - gini(a.auc) as value,
        gini(r.auc) as standard,
        initial_auc_p_value(r.auc, a.auc, sqrt(a.auc_se * a.auc_se + r.auc_se * r.auc_se))
            as p_value,
        _why_unlit(w.is_mature, w.is_reference, w.n, w.n_reference, a.is_enough and r.is_enough)
            as note
    from _outcome_windows(marked) as w
    left join gini_rankings as a on w.window_id = a.key
    left join gini_rankings as r on w.key::ubigint = r.key;

-- The PD is its own reference. Scores that are no probabilities have no rows.
create or replace macro _calibration_findings(sets, marked, loans, weighted, correlation) as table
    with promised_keys as (
        select l.key from query_table(loans) as l
        inner join query_table(sets) as s on l.key = s.key
        where s.may_be_pd
        group by l.key
        having min(l.score) >= 0 and max(l.score) <= 1
    ),

    promised_scores as (
        select key, window_id as bin, y, score, weight from query_table(loans)
        where is_selected and y is not null
    )

    select
        w.key, w.window_start, 'calibration' as check_name, 0 as subject_place, 'score' as subject,
        w.n,
        _rate_ratio(b.default_rate, b.mean_pd) as value,
        b.mean_pd as standard,
        coalesce(b.p_correlated, b.p_value) as p_value,
        _why_unlit(w.is_mature, false, w.n, w.n, value is not null) as note
    from _outcome_windows(marked) as w
    inner join promised_keys as k on w.key = k.key
    left join _bin_figures('promised_scores', weighted, correlation) as b on w.window_id = b.bin;

create or replace macro monitor_runs(
    chosen, size := '3mo', reference := null, limits := null, correlation := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with watched_sets as materialized (
        select * from _watched_sets(chosen, reference, "by", period, as_of, horizon, weighted, mode)
    ),

    watched_loans as materialized (
        select * from _windowed_rows('watched_sets', size, reference, "by")
    ),

    watched_cohorts as materialized (select * from _cohorts('watched_loans', weighted)),

    watched_outcomes as (select * from _defaults_at_horizon('watched_loans')),

    watched_marks as materialized (
        select * from _outcome_cohorts('watched_cohorts', 'watched_outcomes')
    ),

    watched_bins as (
        select * from _subject_bins('watched_sets', 'watched_cohorts', 'watched_loans', weighted)
    ),

    watched_findings as (
        select * from _drift_findings('watched_sets', 'watched_bins')
        union all by name
        select *
        from _early_default_findings('watched_sets', 'watched_cohorts', 'watched_loans', weighted)
        union all by name
        select * from _gini_findings('watched_marks', 'watched_loans', weighted)
        union all by name
        select * from _calibration_findings(
            'watched_sets', 'watched_marks', 'watched_loans', weighted, correlation
        )
    ),

    watched_lights as (
        select
            key, check_place, subject_place, window_start,
            check_name as "check", -- noqa: RF06
            subject, n, value,
            standard as "reference", -- noqa: RF06
            p_value, light, note,
            row_number() over (
                partition by key, check_place, subject_place
                order by light is null asc, window_start desc
            ) = 1 as is_latest
        from _lit('watched_findings', limits)
    )

    select * exclude (key, check_place, subject_place)
    from _headed('watched_sets', 'watched_lights', "by")
    order by key, window_start, check_place, subject_place;

create or replace macro monitor(
    run, size := '3mo', reference := null, limits := null, correlation := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select * from _dated_run(run, as_of))

    select * from monitor_runs(
        'the_run', size := size, reference := reference, limits := limits,
        correlation := correlation,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table monitor is
'The lights of a run, a row per calendar window, check and subject: drift, early_default, gini and
calibration. A row with no light has a note that says why. is_latest marks the last light of each
check and subject, or its last row if it never had one.';
comment on macro table monitor_runs is
'monitor for the runs in the column run_id of a table. A book with no dates has no rows.';
