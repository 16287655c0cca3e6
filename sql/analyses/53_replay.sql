-- Takes a grid, its gaps, and some of its settings. Gives each loan of their books with its
-- `moment`, its label, the rank of the longest lag that judges it, and whether all settings do.
create or replace macro _replayed_loans(grid, gaps, settings) as table
    with loan_lags as (
        select distinct
            evaluation, book, calendar_lag, n_resolved, lag_rank, common_from,
            null::date as trained_until,
            lag_rank = max(lag_rank) over (partition by evaluation) as is_longest
        from query_table(grid)
        where evaluation in (select s.evaluation from query_table(settings) as s)
        qualify is_longest or (evaluation, lag_rank) in (
            select (s.evaluation, s.lag_rank) from query_table(settings) as s
        )
    ),

    loan_clocks as (select * from _on_the_clock('loan_lags', null::date[], null, null, false)),

    loan_verdicts as (
        select
            evaluation, pos,
            any_value(y) as y,
            any_value(case when calendar_lag is null then pos else _day_number(time) end) as moment,
            max(case when is_judged then lag_rank else 0 end) as judged_up_to,
            bool_or(is_longest and is_judged) and moment >= any_value(common_from) as is_common
        from _loans_of('loan_clocks')
        group by evaluation, pos
    )

    select l.* replace (l.is_common and g.pos is null as is_common)
    from loan_verdicts as l
    left join query_table(gaps) as g on l.evaluation = g.evaluation and l.pos = g.pos;

-- Takes settings and their loans. Gives the scores that each would have committed, as
-- `_protocol_aucs` takes them. One that is not stored is null.
create or replace macro _replayed_scores(settings, replayed_loans) as table
    -- In refresh mode, a score counts from the end of its refit's prefix to that of the next.
    with score_spans as (
        select
            f.key, f.evaluation, f.refit, a.on_arrival,
            f.first_moment - case when a.on_arrival then 0 else f.delay end as first_moment,
            f.stop - case when a.on_arrival or f.stop = f.n_moments then 0 else f.delay end as stop
        from _in_force(settings) as f
        cross join unnest([false, true]) as a (on_arrival)
        where (a.on_arrival or f.mode = 'refresh') and not f.has_failed
    ),

    score_moments as (
        select key, evaluation, refit, on_arrival, unnest(range(first_moment, stop))::int as moment
        from score_spans
    ),

    score_wanted as (
        select m.key, m.refit, m.on_arrival, l.* exclude (moment)
        from score_moments as m
        inner join query_table(replayed_loans) as l
            on m.evaluation = l.evaluation and m.moment = l.moment
    ),

    score_stored as (
        select * from _stored_scores
        where evaluation in (select s.evaluation from query_table(settings) as s)
    )

    select
        w.key, w.pos, w.y, c.score, w.on_arrival,
        w.on_arrival = (s.mode = 'arrival') as counts,
        s.lag_rank <= w.judged_up_to as is_judged,
        w.on_arrival and w.is_common as is_common,
        s.mode = 'refresh' as is_refresh,
        coalesce(s.lag_effective > 0, false) as has_tail
    from score_stored as c
    right join score_wanted as w -- noqa: CV08
        on c.evaluation = w.evaluation and c.refit = w.refit and c.pos = w.pos
    inner join query_table(settings) as s on w.key = s.key;

-- Takes a grid, its gaps, and some of its settings: if `paired`, the first of each dataset among
-- them. Gives key and the results of each.
create or replace macro _replayed(grid, gaps, settings, paired, alpha) as table
    with replay_loans as (select * from _replayed_loans(grid, gaps, settings)),

    replay_wanted as materialized (select * from _replayed_scores(settings, 'replay_loans')),

    replay_scores as (
        select * from replay_wanted
        where score is not null
    ),

    replay_counts as materialized (
        select
            key,
            count(*) filter (where on_arrival and is_judged and score is null) as n_missing,
            count(score) filter (where on_arrival and is_judged) as n_arrived,
            count(score) filter (where is_common) as n_common
        from replay_wanted
        group by key
    ),

    replay_common as not materialized (
        select key, pos, y, score, 1::double as weight from replay_wanted
        where is_common and score is not null
    ),

    -- Where all of a setting's loans are common, its AUC on arrival is the figure already.
    replay_narrowed as (
        select * from replay_common
        where key in (
            select c.key from replay_counts as c
            where c.n_common < c.n_arrived
        )
    ),

    replay_pairs as materialized (
        select
            a.key, a.pos, a.y, a.weight, a.score as score_a, b.score as score_b, false as may_bet
        from replay_common as a
        inner join query_table(settings) as s on a.key = s.key
        inner join replay_common as b on s.first_key = b.key and a.pos = b.pos
    ),

    replay_paired as (
        select key, auc_diff, se from _paired_by('replay_pairs', false)
    ),

    replay_unpaired as (
        select null::integer as key, null::double as auc_diff, null::double as se
    ),

    replay_figures as (
        select
            a.*, c.n_common,
            case when c.n_common < c.n_arrived then _reportable(m.auc, m.n, m.n_defaults) else a.auc_arrival end
                as auc_common
        from _protocol_aucs('replay_scores') as a
        inner join replay_counts as c on a.key = c.key
        left join _auc_by('replay_narrowed', false) as m on a.key = m.key
    ),

    replay_sound as (
        select
            s.key, f.auc, f.auc_se, f.auc_final,
            case when s.stored.row_independent is not false then coalesce(f.n_common, 0) end
                as n_common,
            case when s.stored.row_independent is not false then f.auc_arrival end as auc_arrival,
            case when s.stored.row_independent is not false then f.auc_common end as auc_common
        from query_table(settings) as s
        left join replay_figures as f on s.key = f.key
        where s.n_failures = 0
    ),

    replay_differences as (
        select p.*
        from query_table(case when paired then 'replay_paired' else 'replay_unpaired' end) as p
        inner join query_table(settings) as s on p.key = s.key
        inner join replay_sound as a on s.key = a.key
        inner join replay_sound as b on s.first_key = b.key
        where a.auc_common is not null and b.auc_common is not null
    )

    select
        s.key,
        stored.* exclude (train_frac, n_seeds, auc_mean, auc_std) replace ( -- noqa: RF01
            s.mode as mode,
            s.lag as lag,
            s.calendar_lag as calendar_lag,
            s.refit_every as refit_every,
            s.start as start,
            s.lag_effective as lag_effective,
            s.k_refit as k_refit,
            s.n_refits as n_refits,
            s.n_refits as n_calls,
            s.n_failures as n_failures,
            coalesce(f.n_scored, 0) as n_scored,
            _status(s.load_error, s.n_failures, f.auc) as status,
            a.auc as auc,
            a.auc_se as auc_se,
            a.auc_arrival as auc_arrival,
            case when s.stored.horizon is null then a.auc_final end as auc_final
        ),
        coalesce(c.n_missing, 0) as n_missing,
        a.n_common, a.auc_common, d.auc_diff,
        d.auc_diff - critical_z(alpha) * d.se as ci_low,
        d.auc_diff + critical_z(alpha) * d.se as ci_high
    from query_table(settings) as s
    left join replay_counts as c on s.key = c.key
    left join replay_figures as f on s.key = f.key
    left join replay_sound as a on s.key = a.key
    left join replay_differences as d on s.key = d.key;

create or replace macro replay_runs(
    chosen, lags := null, k_refits := null, modes := null, refit_every := null,
    paired := false, alpha := 0.05
) as table
    with whole_grid as materialized (
        select * from _replay_grid(chosen, lags, k_refits, modes, refit_every)
    ),

    -- One statement holds all of its scores at once.
    whole_settings as materialized (
        select * from whole_grid
        where case
            when part < 25 then true
            else error(
                'in SQL, replay takes up to 50 million settings times loans. Ask for fewer, or '
                || 'use Python or the command line, which work through a grid in parts'
            )
        end
    ),

    whole_gaps as (select * from _replay_gaps('whole_settings'))

    select * exclude (key)
    from _replayed('whole_settings', 'whole_gaps', 'whole_settings', paired, alpha)
    order by key;

create or replace macro replay(
    run, lags := null, k_refits := null, modes := null, refit_every := null,
    paired := false, alpha := 0.05
) as table
    with the_run as (select find_run(run) as run_id)

    select * from replay_runs(
        'the_run', lags := lags, k_refits := k_refits, modes := modes, refit_every := refit_every,
        paired := paired, alpha := alpha
    );

comment on macro table replay is
'The results of a stored run at other settings, with no refit. Each of lags, k_refits, modes and
refit_every is a list, and null means the run''s own. paired sets each against the first.';
comment on macro table replay_runs is
'replay for the runs in the column run_id of a table. Each must allow it.';
