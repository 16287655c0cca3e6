-- Why a row of `runs` does not hold every refit's scores of all later loans; null if it does.
create or replace macro _lacks_later_scores(r) as
case
    when r['status'] != 'finished' then 'a finished run'
    when r['parents'] is not null then 'refits, and a blend has none: ask it of the parents'
    when r['protocol'] != 'stream' then 'a run of evaluate, not random splits or imported scores'
    when r['calendar_lag'] is not null and r['refit_every'] is null
        then 'a run with refit_every in place of k_refit, if its lag is on the calendar'
    when r['lag'] is not null and r['mode'] != 'refresh'
        then 'a run with mode ''refresh'', if its lag is in rows'
    when r['keep'] != 'all' and r['refit_every'] is distinct from 'never'
        then 'a run with keep ''all'' that was not pruned'
end;

-- One value or a list of them, as a list of texts; `own` if there is none.
create or replace macro _as_texts(asked, own) as
case
    when typeof(asked) like '%[]' and asked is not null then try_cast(asked as varchar[])
    else [coalesce(asked::varchar, own::varchar)]
end;

-- Takes the column run_id. Gives what is asked of each dataset of those runs, a row for each
-- setting. `key` numbers them with the lags outermost, and each list in its own order.
create or replace macro _replay_asked(chosen, lags, k_refits, modes, cadences) as table
-- Each step that may refuse reads a materialized one, so that no other run can set it off.
    with asked_runs as materialized (
        select
            r.run_id, r.min_defaults, r.max_lag_frac, r.train_window, r.start,
            r.k_refit as stored_k,
            r.calendar_lag as stored_calendar_lag,
            r.refit_every as stored_cadence,
            _lacks_later_scores(r) as need,
            _as_texts(lags, coalesce(r.calendar_lag, r.lag::varchar)) as new_lags,
            _as_texts(k_refits, r.k_refit) as new_k_refits,
            _as_texts(cadences, r.refit_every) as new_cadences,
            _as_texts(modes, r.mode) as new_modes
        from runs as r
        where r.run_id in (select c.run_id from query_table(chosen) as c)
    ),

    asked_places as materialized (
        select
            *,
            len(new_cadences) * len(new_modes) as per_k_refit,
            len(new_k_refits) * per_k_refit as per_lag,
            unnest(range(len(new_lags) * per_lag)) as place
        from asked_runs
        where case
            when need is not null then error('replay needs ' || need)
            when cadences is not null and stored_calendar_lag is null
                then error('refit_every needs a run with a calendar lag, not one in rows')
            when len(new_lags) * len(new_k_refits) * len(new_cadences) * len(new_modes) > 20000
                then error('replay takes up to 20,000 settings: ask for fewer')
            else true
        end
    ),

    asked_settings as (
        select
            * exclude (need, new_lags, new_k_refits, new_cadences, new_modes),
            new_lags[place // per_lag + 1] as asked_lag,
            new_k_refits[place % per_lag // per_k_refit + 1] as asked_k_refit,
            new_cadences[place % per_k_refit // len(new_modes) + 1] as cadence,
            new_modes[place % len(new_modes) + 1] as "mode" -- noqa: RF06
        from asked_places
    ),

    asked_first_refits as (
        select evaluation, min(train_defaults) as first_defaults, min(refit_date) as first_date
        from _refits
        group by evaluation
    ),

    asked_sizes as (
        select book, arg_max(n_loans, load) as n_rows, count(*) > 1 as was_reloaded from _loads
        group by book
    )

    select
        s.* exclude (start, place, per_lag, per_k_refit),
        row_number() over (order by e.evaluation, s.place)::integer as key,
        _as_whole(s.asked_lag) as lag,
        _as_whole(s.asked_k_refit) as k_refit,
        coalesce(s.start, f.first_date) as stored_start,
        e.evaluation, e.dataset, e.kind, e.book, b.n_rows, b.was_reloaded, f.first_defaults,
        e.lag_effective as stored_lag_effective,
        e.error as load_error,
        x.row_independent is not false as has_arrivals,
        x.n_calls = e.n_refits as is_whole
    from asked_settings as s
    inner join _evaluations as e on s.run_id = e.run_id
    inner join _results as x on e.evaluation = x.evaluation
    left join asked_sizes as b on e.book = b.book
    left join asked_first_refits as f on e.evaluation = f.evaluation;

-- Takes the same. Gives a row for each dataset and distinct setting, or an error if a refit that
-- one needs is not stored.
create or replace macro _replay_grid(chosen, lags, k_refits, modes, cadences) as table
    with grid_asked as materialized (
        select * from _replay_asked(chosen, lags, k_refits, modes, cadences)
    ),

    grid_of_either_kind as (
        select * from _settings_in_rows('grid_asked')
        union all by name
        select * from _settings_on_the_calendar('grid_asked')
    ),

    grid_settings as materialized (
        select
            s.*, a.run_id, a.evaluation, a.dataset, a.book, a.n_rows, a.was_reloaded, a.load_error,
            a.has_arrivals, a.is_whole, a.mode, a.lag, a.k_refit, a.train_window, a.stored_start,
            a.stored_calendar_lag
        from grid_of_either_kind as s
        inner join grid_asked as a on s.key = a.key
        qualify s.refusal is not null or s.key = min(s.key) over (
            partition by a.evaluation, a.lag, s.calendar_lag, a.k_refit, s.refit_every, a.mode
        )
    ),

    grid_late as (select * from _late_reports('grid_settings')),

    grid_in_time as (select null::integer as key, null::varchar as refusal),

    grid_answerable as materialized (
        select s.*
        from grid_settings as s
        -- Only a calendar lag that is asked for can be longer, so nothing else plans that check.
        left join query_table(
            case when lags::varchar ~ '.*[a-z].*' then 'grid_late' else 'grid_in_time' end
        ) as late on s.key = late.key
        where case
            when s.mode = 'arrival' and not s.has_arrivals
                then error(s.dataset || ' has no arrival scores: the model read later loans')
            when not s.is_whole
                then error(s.dataset || ' cannot be replayed: its refits were cut short')
            when coalesce(s.refusal, late.refusal) is not null
                then error(coalesce(s.refusal, late.refusal))
            else true
        end
    ),

    grid_refits as (
        select
            key, count(*) as n_refits, count_if(has_failed) as n_failures,
            min(first_moment) as first_moment
        from _kept_refits('grid_answerable')
        group by key
    )

    -- The loans that all settings judge come after the last of their first refits, and are resolved
    -- under the longest of their lags, which has the `lag_rank` 1.
    select
        s.*,
        coalesce(f.n_refits, 0) as n_refits,
        coalesce(f.n_failures, 0)::bigint as n_failures,
        coalesce(f.first_moment, s.n_moments) as scores_from,
        max(scores_from) over (partition by s.evaluation) as common_from,
        min(s.key) over (partition by s.evaluation) as first_key,
        dense_rank() over (
            partition by s.evaluation order by s.lag_effective desc, s.shift desc
        )::integer as lag_rank
    from grid_answerable as s
    left join grid_refits as f on s.key = f.key;
