-- The run that a user named, unless none of its books has dates.
create or replace macro _dated_run(run, as_of) as table
    with named_run as materialized (select find_run(run, as_of := as_of) as run_id)

    select
        case
            when count(l.book) > 0 and count(l.clock) = 0
                then error(format('{} has no dates: name their column in time', min(e.dataset)))
            else r.run_id
        end as run_id
    from named_run as r
    left join _evaluations as e on r.run_id = e.run_id
    left join _loads as l on e.book = l.book
    group by r.run_id;

-- The sets of those runs whose books have dates.
create or replace macro _watched_sets(
    chosen, reference, "by", period, as_of, horizon, weighted, mode
) as table
    with dated_sets as materialized (
        select * from _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode)
        where is_dated
    )

    select * from _with_reference('dated_sets', reference);

create or replace macro _windowed_rows(sets, size, reference, "by") as table
    select * exclude (dataset), _calendar_window(time, size) as window_start
    from _watched_rows(sets, reference, "by");

-- Takes loans in their cohorts. Gives their values as `_psi` takes them. The score is the subject
-- 0, and an attribute is its place in the book.
create or replace macro _observed(loans) as table
    select
        key, cohort, is_reference, weight,
        0::smallint as subject, stated_score::double as number, null::varchar as text
    from query_table(loans)
    union all
    select l.key, l.cohort, l.is_reference, l.weight, a.attribute, a.number, a.text
    from _attributes as a
    inner join query_table(loans) as l on a.book = l.book and a.pos = l.pos
    where _is_known(a.known_from, a.known_until, l.known_on);

-- Takes sets, and rows with key and subject. Names each subject, and leaves out the attributes of
-- `by`, which cannot move within a segment.
create or replace macro _with_subjects(sets, figures) as table
    select
        f.* exclude (subject),
        f.subject as subject_place,
        case
            when f.subject = 0 then 'score'
            when s.attributes[f.subject].name = 'score' then 'score (attribute)'
            else s.attributes[f.subject].name
        end as subject
    from query_table(figures) as f
    inner join query_table(sets) as s on f.key = s.key
    where not list_contains(s.by_places, f.subject);

-- Takes sets, their cohorts and the loans in those. The chi-square needs about five loans a bin.
create or replace macro _drift_findings(sets, cohorts, loans, weighted) as table
    with drift_values as not materialized (select * from _observed(loans)),

    drift_figures as (select * from _psi(cohorts, 'drift_values', weighted))

    select
        key, window_start, 'drift' as check_name, subject_place, subject, n, psi as value, p_value,
        _why_unlit(
            true, is_reference, n, n_reference,
            psi is not null and least(effective_n, effective_reference) >= 5 * n_bins
        ) as note
    from _with_subjects(sets, 'drift_figures');

create or replace macro drift_runs(
    chosen, size := '1mo', reference := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with drifting_sets as materialized (
        select * from _watched_sets(chosen, reference, "by", period, as_of, horizon, weighted, mode)
    ),

    drifting_rows as materialized (
        select * exclude (time, default_time, clock, y, score)
        from _windowed_rows('drifting_sets', size, reference, "by")
    ),

    drifting_cohorts as materialized (select * from _cohorts('drifting_rows', weighted)),

    drifting_loans as not materialized (
        select * from _in_cohorts('drifting_rows', 'drifting_cohorts')
    ),

    drifting_findings as (
        select *
        from _drift_findings('drifting_sets', 'drifting_cohorts', 'drifting_loans', weighted)
    ),

    drifting_lights as (
        select key, subject_place, window_start, subject, n, value as psi, p_value, light, note
        from _lit('drifting_findings', null)
    )

    select * exclude (key, subject_place) from _headed('drifting_sets', 'drifting_lights', "by")
    order by key, window_start, subject_place;

create or replace macro drift(
    run, size := '1mo', reference := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select * from _dated_run(run, as_of))

    select * from drift_runs(
        'the_run', size := size, reference := reference,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

-- A bin in words. `low` and `high` are text.
create or replace macro _bin_label(kind, low, high) as
case
    when kind = 'value' then high
    when kind in ('other', 'missing') then '(' || kind || ')'
    else concat_ws(', ', 'over ' || low, kind || ' ' || high)
end;

create or replace macro drift_bins_runs(
    chosen, size := '1mo', reference := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with shared_sets as materialized (
        select * from _watched_sets(chosen, reference, "by", period, as_of, horizon, weighted, mode)
    ),

    shared_rows as materialized (
        select * exclude (time, default_time, clock, y, score)
        from _windowed_rows('shared_sets', size, reference, "by")
    ),

    shared_cohorts as materialized (select * from _cohorts('shared_rows', weighted)),

    shared_loans as not materialized (select * from _in_cohorts('shared_rows', 'shared_cohorts')),

    shared_values as not materialized (select * from _observed('shared_loans')),

    shared_bins as (
        select * exclude (compared), compared.key, compared.window_start
        from _psi_bins('shared_cohorts', 'shared_values', weighted)
    ),

    shared_figures as (
        select
            b.key, b.subject_place, b.window_start, b.subject, b.bin,
            _bin_label(
                b.kind,
                _attribute_text(b.low, r.grades[try_cast(b.low as integer)]),
                _attribute_text(b.high, coalesce(b.text, r.grades[try_cast(b.high as integer)]))
            ) as label,
            b.n, b.share, b.n_reference, b.reference_share, b.psi
        from _with_subjects('shared_sets', 'shared_bins') as b
        inner join shared_sets as s on b.key = s.key
        left join _runs as r on s.run_id = r.run_id and b.subject_place = 0
    )

    select * exclude (key, subject_place) from _headed('shared_sets', 'shared_figures', "by")
    order by key, window_start, subject_place, bin;

create or replace macro drift_bins(
    run, size := '1mo', reference := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select * from _dated_run(run, as_of))

    select * from drift_bins_runs(
        'the_run', size := size, reference := reference,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table drift is
'The PSI of a run''s score and of each attribute, per calendar window, over all scored loans. A row
with no light has a note that says why.';
comment on macro table drift_runs is
'drift for the runs in the column run_id of a table. A book with no dates has no rows.';
comment on macro table drift_bins is
'The shares behind drift, a row per window, subject and bin, with what each adds to the PSI.';
comment on macro table drift_bins_runs is
'drift_bins for the runs in the column run_id of a table.';
