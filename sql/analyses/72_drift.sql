-- Takes sets. Gives the subjects of each: 0 for the score, and an attribute's place in the book.
-- Those of `by` are left out, since they cannot move within a segment.
create or replace macro _subjects(sets) as table
    select
        s.key, p.subject,
        case
            when p.subject = 0 then 'score'
            when s.attributes[p.subject].name = 'score' then 'score (attribute)'
            else s.attributes[p.subject].name
        end as name
    from query_table(sets) as s
    cross join unnest(range(len(s.attributes) + 1)) as p (subject)
    where not list_contains(s.by_places, p.subject);

-- Takes sets and some of their loans. Gives each value of an attribute. One that was not known gets
-- no subject: as a condition of the join, that test would make it ten times slower.
create or replace macro _attribute_values(sets, loans) as table
    select
        l.key, l.cohort, l.weight, a.number, a.text,
        case when _is_known(a.known_from, a.known_until, l.known_on) then a.attribute end as subject
    from _attributes as a
    inner join query_table(loans) as l on _slot(a.book, a.pos) = _slot(l.book, l.pos)
    where a.book in (select s.book from query_table(sets) as s);

-- Those values that are numbers, and the scores.
create or replace macro _watched_numbers(sets, loans) as table
    select key, cohort, weight, 0::smallint as subject, stated_score::double as number
    from query_table(loans)
    union all
    select key, cohort, weight, subject, number from _attribute_values(sets, loans)
    where number is not null;

-- Takes sets, their cohorts and the loans in those. Gives `_psi_bins` of all their subjects. Each
-- step scans the attributes for itself: one that two steps shared would be held in memory.
create or replace macro _subject_bins(sets, cohorts, loans, weighted) as table
    with binned_subjects as materialized (select * from _subjects(sets)),

    binned_reference as (
        select * from _with_is_reference(loans, cohorts)
        where is_reference
    ),

    reference_numbers as (select * from _watched_numbers(sets, 'binned_reference')),

    binned_deciles as materialized (select * from _deciles('binned_subjects', 'reference_numbers')),

    binned_numbers as (select * from _watched_numbers(sets, loans)),

    binned_texts as (
        select * from _attribute_values(sets, loans)
        where text is not null
    ),

    binned_tallies as (
        select * from _number_tallies('binned_deciles', 'binned_numbers', weighted)
        union all by name
        select * from _text_tallies('binned_subjects', 'binned_texts', weighted)
    )

    select * from _psi_bins(cohorts, 'binned_tallies');

-- The same from the sets alone, for an analysis that has no other use for the loans.
create or replace macro _drifting_bins(sets, size, reference, "by", weighted) as table
    with drifting_loans as materialized (
        select * exclude (time, default_time, y, score)
        from _windowed_rows(sets, size, reference, "by")
    ),

    drifting_cohorts as materialized (select * from _cohorts('drifting_loans', weighted))

    select * from _subject_bins(sets, 'drifting_cohorts', 'drifting_loans', weighted);

-- Takes sets and their bins. The chi-square needs about five loans a bin. Against the scores of
-- a refitted model's warm-up, all later ones would be red with no change in the borrowers.
create or replace macro _drift_findings(sets, bins) as table
    select
        p.key, p.window_start, 'drift' as check_name,
        p.subject as subject_place,
        s.name as subject,
        p.n, p.psi as value, p.p_value,
        coalesce(
            _why_unlit(
                true, p.is_reference, p.n, p.n_reference,
                p.psi is not null and least(p.effective_n, p.effective_reference) >= 5 * p.n_bins
            ),
            case when p.subject = 0 and p.has_outgrown_reference then 'warm-up' end
        ) as note
    from _psi(bins) as p
    inner join _subjects(sets) as s on p.key = s.key and p.subject = s.subject;

create or replace macro drift_runs(
    chosen, size := '1mo', reference := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with drift_sets as materialized (
        select * from _watched_sets(chosen, reference, "by", period, as_of, horizon, weighted, mode)
    ),

    drift_shares as (select * from _drifting_bins('drift_sets', size, reference, "by", weighted)),

    drift_findings as (select * from _drift_findings('drift_sets', 'drift_shares')),

    drift_lights as (
        select key, subject_place, window_start, subject, n, value as psi, p_value, light, note
        from _lit('drift_findings', null)
    )

    select * exclude (key, subject_place) from _headed('drift_sets', 'drift_lights', "by")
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

    shared_figures as (
        select
            s.key, b.subject as subject_place, b.compared.window_start, j.name as subject, b.bin,
            _bin_label(
                b.kind,
                _attribute_text(b.low, r.grades[try_cast(b.low as integer)]),
                _attribute_text(b.high, coalesce(b.text, r.grades[try_cast(b.high as integer)]))
            ) as label,
            b.n, b.share, b.n_reference, b.reference_share, b.psi
        from _drifting_bins('shared_sets', size, reference, "by", weighted) as b
        inner join shared_sets as s on b.compared.key = s.key
        inner join _subjects('shared_sets') as j on s.key = j.key and b.subject = j.subject
        left join _runs as r on s.run_id = r.run_id and b.subject = 0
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
