-- Which stored refits another setting would have made.
--
-- Both kinds of run are put in the same terms. Each stored refit has a `tick`: its count of
-- defaults, or the steps of the calendar since the start. A setting keeps the refit of `first_tick`
-- and of each `every` ticks from there. Each loan has a `moment`: its position, or the number of
-- its day. A kept refit takes over later by the lag in rows, or by the `shift` of a longer calendar
-- lag, if that is before the book's end at `n_moments`.

create or replace macro _day_number(moment) as moment::date - date '1970-01-01';

create or replace macro _in_months(span) as 12 * year(span) + month(span);

create or replace macro _is_whole_months(span) as
to_months(_in_months(span))::varchar = span::varchar;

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
try_cast(regexp_extract(text, '^(\d+)(\.0*)?$', 1) as bigint);

-- Takes what was asked of runs. Gives the settings of those with a lag in rows, each with the
-- `refusal` that it meets, if any. A refit depends only on its training prefix, and the prefixes do
-- not depend on the lag.
create or replace macro _settings_in_rows(asked) as table
    with rows_asked as (
        select
            key, dataset, kind, n_rows, mode, k_refit, min_defaults, stored_k, first_defaults,
            stored_lag_effective, lag,
            least(lag, floor(max_lag_frac * n_rows))::bigint as capped_lag
        from query_table(asked)
        where stored_calendar_lag is null
    ),

    rows_resolved as (
        select
            *,
            case
                when n_rows is null then null
                when kind = 'benchmark' and n_rows <= capped_lag then n_rows // 5
                else capped_lag
            end as lag_effective,
            -- A stream that opens with a run of defaults waits for k_refit of them.
            case
                when first_defaults = min_defaults then first_defaults
                else greatest(first_defaults, k_refit)
            end as first_tick
        from rows_asked
    )

    select
        key, lag_effective, first_tick,
        k_refit as every,
        n_rows as n_moments,
        case
            when lag is null
                then 'lag must be a whole number from 0, as the run has a lag in rows'
            when (k_refit >= 1 and mode in ('refresh', 'arrival')) is not true
                then 'replay takes whole k_refits from 1, and the modes refresh and arrival'
            when
                lag_effective < stored_lag_effective or k_refit % stored_k != 0
                or (first_tick - first_defaults) % stored_k != 0
                then concat(
                    format(
                        'lag {} with k_refit {} needs refits of {} that are not stored. '
                        || 'It can be replayed in either mode, at a lag of {} or more',
                        lag, k_refit, dataset, stored_lag_effective
                    ),
                    case when kind = 'benchmark' then format(' (below its {} rows)', n_rows) end,
                    format(', with a k_refit that is a multiple of {}', stored_k),
                    case
                        when first_defaults != min_defaults and first_defaults % stored_k != 0
                            then format(' and at most {}', first_defaults)
                    end
                )
        end as refusal
    from rows_resolved;

-- The same for runs with refit_every. A refit under a lag that is longer by `shift` trains on the
-- loans that the stored one had `shift` earlier. That holds only if the lag and the shift are both
-- months or both days, since months differ in length.
create or replace macro _settings_on_the_calendar(asked) as table
    with calendar_asked as materialized (
        select
            key, book, dataset, mode, lag, asked_lag, asked_k_refit, cadence, stored_start,
            stored_calendar_lag,
            stored_cadence = 'never' as was_never,
            replace(stored_cadence, 'never', '1mo') as step_in_words,
            _as_interval(step_in_words) as step,
            _as_interval(stored_calendar_lag) as stored_lag,
            try(_as_interval(asked_lag)) as new_lag,
            try(_as_interval(cadence)) as new_step
        from query_table(asked)
        where stored_calendar_lag is not null
    ),

    calendar_ends as (
        select book, max(time)::date as last_day from _loans
        where known_until is null and book in (select a.book from calendar_asked as a)
        group by book
    ),

    calendar_steps as materialized (
        select
            *,
            new_lag - stored_lag as shift,
            _in_days(step) as step_days,
            _whole_steps(shift, step) as n_steps_later,
            _whole_steps(new_step, step) as n_steps_apart,
            _in_months(stored_lag + step) = 0 or _is_whole_months(stored_lag + step) as may_shift
        from calendar_asked
    )

    select
        s.key, s.step, s.step_days, s.shift, e.last_day,
        case when s.n_steps_later = 0 then s.stored_calendar_lag else _as_duration(s.new_lag) end
            as calendar_lag,
        case when s.cadence = 'never' then s.cadence else _as_duration(s.new_step) end
            as refit_every,
        try(s.stored_start + s.shift)::date as start,
        0 as first_tick,
        -- No calendar has a second tick as far off as this.
        coalesce(s.n_steps_apart, 1 << 30) as every,
        _day_number(e.last_day) + 1 as n_moments,
        case
            when s.asked_k_refit is not null or coalesce(s.mode, '') != 'arrival'
                then 'a run with refit_every has no k_refit and no mode but arrival to replay'
            when s.lag is not null
                then 'lag must be a duration such as 18mo, as the run has a calendar lag'
            when
                (s.n_steps_later = 0 or (s.n_steps_later > 0 and s.may_shift))
                and (s.cadence = 'never' or (s.n_steps_apart > 0 and not s.was_never))
                then null
            else concat(
                format(
                    'lag {} with refit_every {} needs refits of {} that are not stored. '
                    || 'It can be replayed with refit_every never',
                    s.asked_lag, s.cadence, s.dataset
                ),
                case when not s.was_never then ' or a multiple of ' || s.step_in_words end,
                ', at a lag of ' || s.stored_calendar_lag,
                case when s.may_shift then ' or longer by a multiple of ' || s.step_in_words end
            )
        end as refusal
    from calendar_steps as s
    inner join calendar_ends as e on s.book = e.book;

-- Takes settings. Gives the refits that each keeps. One is in force from its `first_moment` up to
-- but not including its `stop`.
create or replace macro _kept_refits(settings) as table
    with ticked_refits as (
        select
            s.key, s.evaluation, s.mode, s.lag_effective, s.first_tick, s.every, s.n_moments,
            f.refit,
            f.error is not null as has_failed,
            coalesce(((f.refit_date - s.stored_start) / s.step_days)::integer, f.train_defaults)
                as tick,
            coalesce(_day_number(f.refit_date + s.shift), f.train_n + s.lag_effective)
                as first_moment
        from query_table(settings) as s
        inner join _refits as f on s.evaluation = f.evaluation
    )

    select *, lead(first_moment, 1, n_moments) over (partition by key order by refit) as stop
    from ticked_refits
    where tick >= first_tick and (tick - first_tick) % every = 0 and first_moment < n_moments;

create or replace view _stored_scores as
select evaluation, refit, pos, score from _committed
union all
select evaluation, refit, pos, score from _superseded;
