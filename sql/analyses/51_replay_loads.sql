-- What the later loads of a stored book mean for a replay.

-- Takes settings. Gives key and `refusal` for those with a longer lag whose refits, coming later,
-- would have known a label or a loan that the stored ones did not.
create or replace macro _late_reports(settings) as table
    with late_settings as materialized (
        select * from query_table(settings)
        where was_reloaded and refusal is null and shift > interval 0 day
    ),

    late_subjects as (
        select distinct
            evaluation, book, stored_calendar_lag as calendar_lag, null::bigint as n_resolved,
            null::date as trained_until
        from late_settings
    ),

    -- A load informs the refits of the days after it, and the first load also those before.
    late_loads as materialized (
        select
            book, as_of,
            max(clock) as clock,
            case when row_number() over loading = 1 then date '-infinity' else as_of end
                as informs_after,
            lead(as_of, 1, date 'infinity') over loading as informs_until
        from _loads
        where book in (select s.book from late_settings as s)
        group by book, as_of
        window loading as (partition by book order by as_of)
    ),

    late_clocks as (
        select s.* replace (l.as_of as known_on, l.clock as clock)
        from _on_the_clock('late_subjects', null::date[], null, null, false) as s
        inner join late_loads as l on s.book = l.book
    ),

    late_labels as materialized (
        select
            evaluation, known_on, time::date as made, (time + wait)::date as due,
            sum(hash(pos, y)) as digest
        from _loans_of('late_clocks')
        where y is not null
        group by evaluation, known_on, made, due
    ),

    late_calendars as (
        select distinct
            evaluation, book, shift, step, step_days, stored_start, last_day,
            _as_interval(stored_calendar_lag) as stored_lag,
            _as_interval(train_window) as train_window
        from late_settings
    ),

    -- Every date, since a late report can also give a skipped one enough to learn from.
    late_dates as (
        select c.*, t.n as tick, (c.stored_start + c.step * t.n)::date as stored_date
        from late_calendars as c
        cross join generate_series(0, ((c.last_day - c.stored_start) / c.step_days)::int) as t (n)
        where stored_date + c.shift <= c.last_day
    ),

    -- The labels of the stored refit count plus, and those of the later one minus.
    late_sides as (
        select *, unnest([1, -1]) as sign, unnest([stored_date, stored_date + shift]) as refit_date
        from late_dates
    ),

    late_changes as (
        select d.evaluation, d.shift, d.tick, d.stored_date
        from late_sides as d
        inner join late_loads as b
            on
                d.book = b.book
                and d.refit_date > b.informs_after and d.refit_date <= b.informs_until
        inner join late_labels as l on d.evaluation = l.evaluation and b.as_of = l.known_on
        where
            l.due < d.stored_date
            and coalesce(l.made >= d.stored_date - d.stored_lag - d.train_window, true)
        group by d.evaluation, d.shift, d.tick, d.stored_date
        having sum(d.sign * l.digest) != 0
    )

    select
        s.key,
        format(
            'lag {} needs refits of {} that are not stored: outcomes that were reported after '
            || 'the refit of {} would have reached it. It can be replayed at a lag of {}; '
            || 'evaluate the longer one',
            s.calendar_lag, s.dataset, min(c.stored_date), s.stored_calendar_lag
        ) as refusal
    from late_settings as s
    inner join late_changes as c on s.evaluation = c.evaluation and s.shift = c.shift
    where c.tick % s.every = 0
    group by s.key, s.calendar_lag, s.dataset, s.stored_calendar_lag;

-- Takes settings. Gives evaluation and pos of the loans that were added to a run later, and that a
-- setting would score with an older refit, which never saw them.
create or replace macro _replay_gaps(settings) as table
    with gap_settings as (
        select * from query_table(settings)
        where was_reloaded
    ),

    gap_spans as (
        select distinct evaluation, refit, first_moment, stop from _kept_refits('gap_settings')
        where not has_failed
    ),

    gap_loans as materialized (
        select c.evaluation, c.pos, _day_number(l.time) as moment
        from _committed as c
        inner join _evaluations as e on c.evaluation = e.evaluation
        inner join _loans as l on e.book = l.book and c.pos = l.pos
        where
            c.evaluation in (select s.evaluation from gap_settings as s)
            and c.known_from is not null and l.known_until is null
    ),

    gap_scores as (
        select c.evaluation, c.refit, c.pos from _stored_scores as c
        semi join gap_loans as l on c.evaluation = l.evaluation and c.pos = l.pos
    )

    select distinct l.evaluation, l.pos
    from gap_loans as l
    inner join gap_spans as f
        on l.evaluation = f.evaluation and l.moment >= f.first_moment and l.moment < f.stop
    anti join gap_scores as s
        on l.evaluation = s.evaluation and f.refit = s.refit and l.pos = s.pos;
