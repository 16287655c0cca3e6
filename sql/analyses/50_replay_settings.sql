-- Which stored refits another setting would have made.
--
-- Both kinds of run are put in the same terms. Each stored refit has a `tick`: its count of
-- defaults, or the steps of the calendar since the start. A setting keeps the refit of `first_tick`
-- and of each `every` ticks from there. Each loan has a `moment`: its position, or the number of
-- its day. A kept refit takes over `delay` moments after its own, if that is before `n_moments`.

create or replace macro _day_number(moment) as moment::date - date '1970-01-01';

create or replace macro _in_months(span) as 12 * year(span) + month(span);

-- The length of an interval, in days of average months.
create or replace macro _in_days(span) as 30.436875::double * _in_months(span) + day(span);

-- How many of `step` make up `span`, or null if no whole number does. Compared as text, since
-- DuckDB takes a month and 30 days for equal.
create or replace macro _whole_steps(span, step) as
case
    when (step * try_cast(_in_days(span) / _in_days(step) as integer))::varchar = span::varchar
        then (_in_days(span) / _in_days(step))::integer
end;

-- An interval of whole days as a run stores it, such as 18mo.
create or replace macro _as_duration(span) as
concat(nullif(_in_months(span), 0) || 'mo', nullif(day(span), 0) || 'd');

create or replace macro _as_whole(text) as
case when regexp_full_match(text, '\d+(\.0*)?') then try_cast(text as bigint) end;

-- Takes what was asked of runs with a lag in rows. A refit depends only on its training prefix, and
-- the prefixes do not depend on the lag.
create or replace macro _settings_in_rows(asked) as table
    with rows_asked as (
        select
            *,
            _as_whole(asked_lag) as lag,
            _as_whole(asked_k_refit) as k_refit,
            least(lag, floor(stored.max_lag_frac * stored.n_rows))::bigint as capped_lag
        from query_table(asked)
        where stored.lag is not null
    ),

    rows_resolved as (
        select
            *,
            case
                when stored.n_rows is null then null
                when stored.kind = 'benchmark' and stored.n_rows <= capped_lag
                    then stored.n_rows // 5
                else capped_lag
            end as lag_effective,
            -- A stream that opens with a run of defaults waits for k_refit of them.
            case
                when first_defaults = stored.min_defaults then first_defaults
                else greatest(first_defaults, k_refit)
            end as first_tick
        from rows_asked
    )

    select
        * exclude (capped_lag),
        k_refit as every,
        stored.n_rows as n_moments,
        greatest(stored.n_rows - lag_effective, 0) as n_resolved,
        lag_effective as delay,
        case
            when asked_refit_every is not null
                then 'refit_every needs a run with a calendar lag, and this one has a lag in rows'
            when lag is null
                then 'lag must be a whole number from 0, as the run has a lag in rows'
            when coalesce(k_refit, 0) < 1 or coalesce(mode not in ('refresh', 'arrival'), true)
                then 'replay takes whole k_refits from 1, and the modes refresh and arrival'
            when
                lag_effective < stored.lag_effective or k_refit % stored.k_refit != 0
                or (first_tick - first_defaults) % stored.k_refit != 0
                then format(
                    'lag {} with k_refit {} needs refits of {} that are not stored. '
                    || 'It can be replayed in either mode, at a lag of {} or more{}, '
                    || 'with a k_refit that is a multiple of {}{}',
                    lag, k_refit, stored.dataset, stored.lag_effective,
                    case when stored.kind = 'benchmark' then ' (below its ' || stored.n_rows || ' rows)' else '' end,
                    stored.k_refit,
                    case
                        when
                            first_defaults != stored.min_defaults
                            and first_defaults % stored.k_refit != 0
                            then format(' and at most {}', first_defaults)
                        else ''
                    end
                )
        end as refusal
    from rows_resolved;

-- Takes what was asked of runs with refit_every. A refit under a lag that is longer by `shift`
-- trains on the loans that the stored one had `shift` earlier. That holds only if the lag and the
-- shift are both months or both days, since months differ in length.
create or replace macro _settings_on_the_calendar(asked) as table
    with calendar_ends as (
        select book, max(time)::date as last_day from _loans
        where
            known_until is null and book in (
                select a.book from query_table(asked) as a
                where a.stored.lag is null
            )
        group by book
    ),

    calendar_asked as (
        select
            a.*, e.last_day,
            coalesce(a.stored.start, a.first_date) as stored_start,
            _as_interval(a.stored.calendar_lag) as stored_lag,
            replace(a.stored.refit_every, 'never', '1mo') as step_in_words,
            _as_interval(step_in_words) as step,
            try(_as_interval(a.asked_lag)) - stored_lag as shift,
            coalesce(a.asked_refit_every, a.stored.refit_every) as cadence
        from query_table(asked) as a
        inner join calendar_ends as e on a.book = e.book
    ),

    calendar_resolved as (
        select
            *,
            _in_months(stored_lag) = 0 and _in_months(step) = 0
            or stored_lag::varchar = to_months(_in_months(stored_lag))::varchar and day(step) = 0
                as may_shift,
            _whole_steps(shift, step) as n_steps_later,
            case
                -- No calendar has a second tick as far off as this.
                when cadence = 'never' then 1 << 30
                when stored.refit_every != 'never'
                    then _whole_steps(try(_as_interval(cadence)), step)
            end as every
        from calendar_asked
    )

    select
        * exclude (stored_lag, step_in_words, cadence, may_shift, n_steps_later),
        case when n_steps_later = 0 then stored.calendar_lag else _as_duration(stored_lag + shift) end
            as calendar_lag,
        case when cadence = 'never' then cadence else _as_duration(try(step * every)) end as refit_every,
        try(stored_start + shift)::date as start,
        _in_days(step) as step_days,
        0 as first_tick,
        _day_number(last_day) + 1 as n_moments,
        case
            when asked_k_refit is not null or coalesce(mode, '') != 'arrival'
                then 'a run with refit_every has no k_refit and no mode but arrival to replay'
            when _as_whole(asked_lag) is not null
                then 'lag must be a duration such as 18mo, as the run has a calendar lag'
            when (every >= 1 and (n_steps_later = 0 or n_steps_later > 0 and may_shift)) is not true
                then format(
                    'lag {} with refit_every {} needs refits of {} that are not stored. '
                    || 'It can be replayed with refit_every never{}, at a lag of {}{}',
                    asked_lag, cadence, stored.dataset,
                    case when stored.refit_every = 'never' then '' else ' or a multiple of ' || step_in_words end,
                    stored.calendar_lag,
                    case when may_shift then ' or longer by a multiple of ' || step_in_words else '' end
                )
        end as refusal
    from calendar_resolved;

-- Takes settings. Gives the refits that each keeps, with the moment at which they take over.
create or replace macro _kept_refits(settings) as table
    with ticked_refits as (
        select
            s.key, s.evaluation, s.mode, s.first_tick, s.every, s.n_moments, s.delay, f.refit,
            f.error is not null as has_failed,
            coalesce(((f.refit_date - s.stored_start) / s.step_days)::integer, f.train_defaults)
                as tick,
            coalesce(_day_number(f.refit_date + s.shift), f.train_n + s.delay) as takes_over
        from query_table(settings) as s
        inner join _refits as f on s.evaluation = f.evaluation
    )

    select key, evaluation, mode, n_moments, delay, refit, has_failed, takes_over
    from ticked_refits
    where tick >= first_tick and (tick - first_tick) % every = 0 and takes_over < n_moments;

-- Takes settings. Gives the moments that each kept refit is in force for: from `first_moment` up to
-- but not including `stop`.
create or replace macro _in_force(settings) as table
    select
        *,
        takes_over as first_moment,
        lead(takes_over, 1, n_moments) over (partition by key order by refit) as stop
    from _kept_refits(settings);

create or replace view _stored_scores as
select evaluation, refit, pos, score, known_from from _committed
union all
select evaluation, refit, pos, score, known_from from _superseded;
