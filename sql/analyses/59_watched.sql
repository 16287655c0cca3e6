-- The loans that are followed through time: all that have a score, and which are the reference.

-- Takes sets. Refuses a reference that is no period of theirs.
create or replace macro _with_reference(sets, reference) as table
    select * from query_table(sets)
    where case
        when reference is null or book is null then true
        when len(reference::date[]) != 2 or (reference::date[])[2] < (reference::date[])[1]
            then error('reference must be a first and a last day, in that order')
        when not is_dated
            then error('reference needs a book with time, and ' || dataset || ' has none')
        else true
    end;

-- Takes sets. Gives all their scored loans, mature or not and selected or not, as `_in_cohorts`
-- takes them but for the window. Points are stored negated, so that a higher score is riskier.
create or replace macro _watched_rows(sets, reference, "by") as table
    select
        key::integer as key, dataset, book, known_on, pos, time, default_time, score, train_n,
        is_selected, in_sample,
        weight::double as weight,
        case when score_kind = 'points' then -score else score end as stated_score,
        case when resolved then y end as y,
        case
            when reference is not null
                then
                    coalesce(time >= (reference::date[])[1], true)
                    and coalesce(time <= _end_of((reference::date[])[2]), true)
        end as in_reference
    from _judged_rows(sets, "by");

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

-- Takes those sets. Gives their loans, each in its calendar window and its cohort.
create or replace macro _windowed_rows(sets, size, reference, "by") as table
    with calendar_rows as (
        select * exclude (dataset), _calendar_window(time, size) as window_start
        from _watched_rows(sets, reference, "by")
    )

    select * from _in_cohorts('calendar_rows');
