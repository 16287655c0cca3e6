-- One row per dataset of `run` and setting, or an error if a refit that it needs is not stored.
create or replace macro _replay_settings(run, lags, k_refits, modes) as table
-- Each step that may refuse reads a materialized one, so that no other run can set it off.
    with replay_found as materialized (
        select * from runs
        where run_id = find_run(run)
    ),

    replay_run as materialized (
        select
            r.*,
            coalesce(lags, [r.lag]) as new_lags,
            coalesce(k_refits, [r.k_refit]) as new_k_refits,
            coalesce(modes, [r.mode]) as new_modes
        from replay_found as r
        where case
            when r.status = 'finished' and r.mode = 'refresh' and r.keep = 'all' then true
            when r.calendar_lag is not null then error('replay needs a run with a lag in rows')
            else
                error(
                    'replay needs a finished run with mode ''refresh'' and keep ''all'', not pruned'
                )
        end
    ),

    replay_asked as (
        select
            r.run_id,
            r.min_defaults,
            r.k_refit as stored_k,
            e.evaluation,
            e.dataset,
            e.book,
            e.kind,
            e.lag_effective as stored_lag, e.error, b.n_loans as n_rows, l.lag::bigint as lag,
            k.k_refit::bigint as k_refit, m.mode,
            least(l.lag, floor(r.max_lag_frac * b.n_loans))::bigint as capped_lag,
            x.n_calls = e.n_refits as is_whole,
            x.row_independent,
            (
                select min(f.train_defaults) from _refits as f
                where f.evaluation = e.evaluation
            ) as stored_first
        from replay_run as r
        inner join _evaluations as e on r.run_id = e.run_id
        inner join _results as x on e.evaluation = x.evaluation
        left join _loads as b on e.book = b.book
        cross join unnest(r.new_lags) as l (lag)
        cross join unnest(r.new_k_refits) as k (k_refit)
        cross join unnest(r.new_modes) as m (mode)
        where case
            when
                l.lag >= 0 and l.lag % 1 = 0 and k.k_refit >= 1 and k.k_refit % 1 = 0
                and m.mode in ('refresh', 'arrival') then true
            else
                error(
                    'replay takes whole lags from 0, k_refits from 1, refresh and arrival'
                )
        end
    ),

    replay_resolved as materialized (
        select distinct
            *,
            case
                when n_rows is null then null
                when kind = 'benchmark' and n_rows <= capped_lag then n_rows // 5
                else capped_lag
            end as lag_effective,
            -- A stream that opens with a run of defaults waits for k_refit of them.
            case
                when stored_first = min_defaults then stored_first
                else greatest(stored_first, k_refit)
            end as first_defaults
        from replay_asked
    )

    select *, row_number() over (order by evaluation, lag, k_refit, mode) as key
    from replay_resolved
    where case
        when
            row_independent is false and mode = 'arrival'
            then error(format('{} has no arrival scores: the model read later loans', dataset))
        when
            not is_whole
            then error(format('{} cannot be replayed: its refits were cut short', dataset))
        when
            lag_effective < stored_lag or k_refit % stored_k != 0
            or (stored_first is not null and (first_defaults - stored_first) % stored_k != 0)
            then error(
                format(
                    'lag {} with k_refit {} needs refits of {} that are not stored. '
                    || 'It can be replayed in either mode, at a lag of {} or more{}, '
                    || 'with a k_refit that is a multiple of {}{}',
                    lag, k_refit, dataset, stored_lag,
                    case
                        when kind = 'benchmark' then format(' (below its {} rows)', n_rows) else ''
                    end,
                    stored_k,
                    case
                        when stored_first != min_defaults and stored_first % stored_k != 0
                            then format(' and at most {}', stored_first)
                        else ''
                    end
                )
            )
        else true
    end;

-- A refit depends only on its training prefix, and the prefixes do not depend on the lag. So each
-- setting keeps some of the stored refits, and looks up the scores that it would have committed.
create or replace macro replay(run, lags := null, k_refits := null, modes := null) as table
    with replay_settings as materialized (
        select * from _replay_settings(run, lags, k_refits, modes)
    ),

    replay_refits as materialized (
        select
            s.key,
            s.evaluation,
            s.book,
            s.mode,
            s.n_rows,
            s.lag_effective,
            f.refit,
            f.train_n,
            f.error,
            lead(f.train_n::bigint, 1, s.n_rows)
                over (partition by s.key order by f.refit)
                as next_n
        from replay_settings as s
        inner join _refits as f on s.evaluation = f.evaluation
        where
            f.train_defaults >= s.first_defaults
            and (f.train_defaults - s.first_defaults) % s.k_refit = 0
            and f.train_n + s.lag_effective < s.n_rows
    ),

    replay_rows as (
        select
            f.key, f.evaluation, f.book, f.refit, f.mode, f.n_rows, f.lag_effective, a.on_arrival,
            unnest(
                range(
                    f.train_n + a.on_arrival::integer * f.lag_effective,
                    least(f.next_n + a.on_arrival::integer * f.lag_effective, f.n_rows)
                )
            )::integer as pos
        from replay_refits as f
        cross join unnest([false, true]) as a (on_arrival)
        where a.on_arrival or f.mode = 'refresh'
    ),

    replay_stored as (
        select evaluation, refit, pos, score from _committed
        union all
        select evaluation, refit, pos, score from _superseded
    ),

    replay_scores as materialized (
        select
            w.key, o.y, s.score, w.on_arrival,
            w.on_arrival = (w.mode = 'arrival') as counts,
            w.pos < w.n_rows - w.lag_effective as is_judged,
            w.mode = 'refresh' as is_refresh,
            w.lag_effective > 0 as has_tail
        from replay_stored as s
        inner join
            replay_rows as w
            on s.evaluation = w.evaluation and s.refit = w.refit and s.pos = w.pos
        inner join _loans as o on w.book = o.book and w.pos = o.pos
    ),

    replay_calls as (
        select s.key, count(f.refit) as n_calls, count(f.error) as n_failures
        from replay_settings as s
        left join replay_refits as f on s.key = f.key
        group by s.key
    )

    select
        x.* exclude (train_frac, n_seeds, auc_mean, auc_std) replace (
            s.mode as mode,
            s.lag as lag,
            s.lag_effective as lag_effective,
            s.k_refit as k_refit,
            c.n_calls as n_refits,
            c.n_calls as n_calls,
            c.n_failures as n_failures,
            coalesce(a.n_scored, 0) as n_scored,
            _status(s.error, c.n_failures, a.auc) as status,
            case when c.n_failures = 0 then a.auc end as auc,
            case when c.n_failures = 0 then a.auc_se end as auc_se,
            case
                when c.n_failures = 0 and s.row_independent is not false then a.auc_arrival
            end as auc_arrival,
            case when c.n_failures = 0 then a.auc_final end as auc_final
        )
    from replay_settings as s
    inner join replay_calls as c on s.key = c.key
    inner join run_results as x on s.run_id = x.run_id and s.dataset = x.dataset
    left join _protocol_aucs(replay_scores) as a on s.key = a.key
    order by s.key;

comment on macro table replay is
'The results of a stored refresh run at other settings, with no refit. '
'Each option is a list, and null means the run''s own.';
