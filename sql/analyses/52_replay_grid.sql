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
create or replace macro _options(asked, own) as
coalesce(
    case when typeof(asked) like '%[]' then try_cast(asked as varchar[]) end,
    [coalesce(asked::varchar, own::varchar)]
);

-- Takes the column run_id. Gives a row for each dataset of those runs and each setting, in the
-- order in which they were asked for, or an error if a refit that one needs is not stored.
create or replace macro _replay_grid(chosen, lags, k_refits, modes, cadences) as table
-- Each step that may refuse reads a materialized one, so that no other run can set it off.
    with grid_found as materialized (
        select
            r.run_id,
            _lacks_later_scores(r) as need,
            _options(lags, coalesce(r.calendar_lag, r.lag::varchar)) as new_lags,
            _options(k_refits, r.k_refit) as new_k_refits,
            _options(cadences, null) as new_cadences,
            _options(modes, r.mode) as new_modes,
            len(new_lags) * len(new_k_refits) * len(new_cadences) * len(new_modes) as n_settings
        from runs as r
        where r.run_id in (select c.run_id from query_table(chosen) as c)
    ),

    grid_runs as materialized (
        select * from grid_found
        where case
            when need is not null then error('replay needs ' || need)
            when n_settings > 20000
                then error(format('replay takes up to 20,000 settings; got {:,}', n_settings))
            else true
        end
    ),

    grid_first_refits as (
        select evaluation, min(train_defaults) as first_defaults, min(refit_date) as first_date
        from _refits
        group by evaluation
    ),

    grid_lags as (
        select
            * exclude (new_lags),
            unnest(new_lags) as asked_lag,
            generate_subscripts(new_lags, 1) as lag_place
        from grid_runs
    ),

    grid_asked as materialized (
        select
            stored, e.evaluation, e.book, f.first_defaults, f.first_date, g.asked_lag,
            e.error as load_error,
            b.options is not null as is_stored,
            g.new_k_refits[k.place] as asked_k_refit,
            g.new_cadences[c.place] as asked_refit_every,
            g.new_modes[m.place] as "mode", -- noqa: RF06
            [g.lag_place, k.place, c.place, m.place] as place
        from grid_lags as g
        inner join run_results as stored on g.run_id = stored.run_id
        inner join _evaluations as e on g.run_id = e.run_id and stored.dataset = e.dataset
        left join _books as b on e.book = b.book
        left join grid_first_refits as f on e.evaluation = f.evaluation
        cross join generate_series(1, len(g.new_k_refits)) as k (place)
        cross join generate_series(1, len(g.new_cadences)) as c (place)
        cross join generate_series(1, len(g.new_modes)) as m (place)
    ),

    grid_of_either_kind as (
        select * from _settings_in_rows('grid_asked')
        union all by name
        select * from _settings_on_the_calendar('grid_asked')
    ),

    grid_settings as materialized (
        select *, row_number() over (order by evaluation, place)::integer as key
        from grid_of_either_kind
        qualify refusal is not null or row_number() over (
            partition by evaluation, lag, calendar_lag, k_refit, refit_every, mode order by place
        ) = 1
    ),

    grid_late as (select * from _late_reports('grid_settings')),

    grid_in_time as (select null::integer as key, null::varchar as refusal),

    grid_answerable as materialized (
        select s.*
        from grid_settings as s
        -- Only a calendar lag that is asked for can be longer, so nothing else plans that check.
        left join query_table(
            case when regexp_matches(lags::varchar, '[a-z]') then 'grid_late' else 'grid_in_time' end
        ) as late on s.key = late.key
        where case
            when s.stored.row_independent is false and s.mode = 'arrival'
                then error(s.stored.dataset || ' has no arrival scores: the model read later loans')
            when s.stored.n_calls != s.stored.n_refits
                then error(s.stored.dataset || ' cannot be replayed: its refits were cut short')
            when coalesce(s.refusal, late.refusal) is not null
                then error(coalesce(s.refusal, late.refusal))
            else true
        end
    ),

    grid_refits as (
        select
            key, count(*) as n_refits, count_if(has_failed) as n_failures,
            min(takes_over) as first_moment
        from _kept_refits('grid_answerable')
        group by key
    )

    -- The loans that all settings judge come after the last of their first refits, and are resolved
    -- under the longest of their lags.
    select
        s.*,
        coalesce(f.n_refits, 0) as n_refits,
        coalesce(f.n_failures, 0)::bigint as n_failures,
        min(s.key) over one_dataset as first_key,
        max(coalesce(f.first_moment, s.n_moments)) over one_dataset as common_from,
        dense_rank() over (partition by s.evaluation order by s.delay, s.shift)::integer
            as lag_rank,
        -- About two million loans at a time.
        sum(coalesce(s.stored.n_rows, 0)) over (order by s.key) // 2000000 as part
    from grid_answerable as s
    left join grid_refits as f on s.key = f.key
    window one_dataset as (partition by s.evaluation);
