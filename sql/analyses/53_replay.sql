-- Takes a grid, its gaps, and some of its settings. Gives each loan of their books with its
-- `moment`, its label, the rank of the longest lag that judges it, and whether all settings do.
create or replace macro _replayed_loans(grid, gaps, settings) as table
    with loan_lags as (
        select distinct
            g.evaluation, g.book, g.calendar_lag, g.lag_rank, g.common_from,
            g.n_rows - g.lag_effective as n_resolved,
            null::date as trained_until
        from query_table(grid) as g
        semi join query_table(settings) as s
            on g.evaluation = s.evaluation and g.lag_rank in (1, s.lag_rank)
    ),

    loan_clocks as (select * from _on_the_clock('loan_lags', null::date[], null, null, false)),

    loan_verdicts as (
        select
            evaluation, pos, y, common_from,
            case when calendar_lag is null then pos else _day_number(time) end::integer as moment,
            min(case when is_judged then lag_rank end) as judged_from_rank
        from _loans_of('loan_clocks')
        group by evaluation, pos, y, common_from, moment
    )

    select
        l.* exclude (common_from),
        l.judged_from_rank = 1 and l.moment >= l.common_from and g.pos is null as is_common
    from loan_verdicts as l
    left join query_table(gaps) as g on l.evaluation = g.evaluation and l.pos = g.pos;

-- Takes settings and their loans. Gives the scores that each would have committed, as
-- `_protocol_aucs` takes them. Millions of stored scores are looked up, by blocks of 16 loans, so
-- that the table of what is wanted fits the processor's cache. What else a block holds stays in, as
-- rows that neither count nor are on arrival: a filter would slow the join with the loans.
create or replace macro _replayed_scores(settings, replayed_loans) as table
    with score_refits as materialized (select * from _kept_refits(settings)),

    -- In refresh mode, a score counts from the end of its refit's prefix to that of the next.
    score_spans as (
        select key, evaluation, refit, true as on_arrival, first_moment, stop from score_refits
        union all
        select
            key, evaluation, refit, false as on_arrival,
            first_moment - lag_effective as first_moment,
            case when stop = n_moments then stop else stop - lag_effective end as stop
        from score_refits
        where mode = 'refresh'
    ),

    score_stretches as (
        select *, unnest(generate_series(first_moment >> 4, (stop - 1) >> 4)) as stretch
        from score_spans
    ),

    score_blocks as (
        select distinct evaluation, moment >> 4 as stretch, pos >> 4 as block
        from query_table(replayed_loans)
    ),

    score_wanted as (
        select distinct
            s.key, s.evaluation, s.on_arrival,
            _slot(s.refit, b.block) as block,
            s.first_moment::integer as first_moment,
            s.stop::integer as stop
        from score_stretches as s
        inner join score_blocks as b on s.evaluation = b.evaluation and s.stretch = b.stretch
    ),

    -- With `evaluation` from the other side, DuckDB cannot join the loans to all scores first.
    score_found as (
        select w.key, w.on_arrival, w.first_moment, w.stop, w.evaluation, c.pos, c.score
        from _stored_scores as c
        inner join score_wanted as w
            on c.evaluation = w.evaluation and _slot(c.refit, c.pos >> 4) = w.block
    ),

    score_terms as (
        select
            key, lag_rank, first_key,
            n_failures = 0 and has_arrivals as may_pair,
            mode = 'refresh' as is_refresh,
            coalesce(lag_effective > 0, false) as has_tail
        from query_table(settings)
    )

    select
        c.key, c.pos, l.y, c.score, s.is_refresh, s.has_tail, s.first_key, s.may_pair,
        l.moment >= c.first_moment and l.moment < c.stop as is_wanted,
        is_wanted and c.on_arrival as on_arrival,
        is_wanted and c.on_arrival != s.is_refresh as counts,
        is_wanted and c.on_arrival and l.is_common as is_common,
        s.lag_rank >= l.judged_from_rank as is_judged
    from score_found as c
    inner join query_table(replayed_loans) as l
        on _slot(c.evaluation, c.pos) = _slot(l.evaluation, l.pos)
    inner join score_terms as s on c.key = s.key;

-- Takes those scores. Gives key, and the difference between each setting's AUC and that of the
-- first on the common loans, with its interval.
create or replace macro _against_the_first(scores, alpha) as table
    with first_common as (
        select key, first_key, pos, y, score from query_table(scores)
        where is_common and may_pair
    ),

    first_pairs as materialized (
        select
            a.key, a.pos, a.y, a.score as score_a, b.score as score_b,
            1::double as weight, false as may_bet
        from first_common as a
        inner join first_common as b on _slot(a.first_key, a.pos) = _slot(b.key, b.pos)
        where b.key = b.first_key
    )

    select
        key,
        _reportable(auc_diff, n, n_defaults) as auc_diff,
        _reportable(auc_diff - critical_z(alpha) * se, n, n_defaults) as ci_low,
        _reportable(auc_diff + critical_z(alpha) * se, n, n_defaults) as ci_high
    from _paired_by('first_pairs', false);

-- Takes a grid, its gaps, and some of its settings: if `paired`, the first of each dataset among
-- them. Gives key and the results of each.
create or replace macro _replayed(grid, gaps, settings, paired, alpha) as table
    with replay_loans as materialized (select * from _replayed_loans(grid, gaps, settings)),

    replay_scores as materialized (select * from _replayed_scores(settings, 'replay_loans')),

    replay_counts as (
        select key, count(*) as n_arrived, count_if(is_common) as n_common from replay_scores
        where on_arrival and is_judged
        group by key
    ),

    -- Only a book that was loaded again can have loans that a run has no score for.
    replay_due as (
        select s.key, count(*) as n_due
        from replay_loans as l
        inner join query_table(settings) as s on l.evaluation = s.evaluation
        where
            s.was_reloaded and s.n_failures = 0
            and s.lag_rank >= l.judged_from_rank and l.moment >= s.scores_from
        group by s.key
    ),

    -- Where all of a setting's loans are common, its AUC on arrival is the figure already.
    replay_narrowed as materialized (
        select c.key, c.y, c.score, 1::double as weight
        from replay_scores as c
        inner join query_table(settings) as s on c.key = s.key
        where c.is_common and (s.lag_rank > 1 or s.scores_from < s.common_from or s.was_reloaded)
    ),

    replay_paired as (select * from _against_the_first('replay_scores', alpha)),

    replay_unpaired as (
        select
            null::integer as key, null::double as auc_diff, null::double as ci_low,
            null::double as ci_high
    ),

    replay_figures as (
        select
            s.*, a.* exclude (key), c.n_common, p.* exclude (key),
            coalesce(d.n_due - coalesce(c.n_arrived, 0), 0)::bigint as n_missing,
            case
                when m.key is not null then _reportable(m.auc, m.n, m.n_defaults)
                when c.n_common > 0 then a.auc_arrival
            end as auc_common,
            s.n_failures = 0 as is_sound,
            s.n_failures = 0 and s.has_arrivals as is_sound_on_arrival
        from query_table(settings) as s
        left join _protocol_aucs('replay_scores') as a on s.key = a.key
        left join _auc_by('replay_narrowed', false) as m on s.key = m.key
        left join replay_counts as c on s.key = c.key
        left join replay_due as d on s.key = d.key
        left join query_table(case when paired then 'replay_paired' else 'replay_unpaired' end) as p
            on s.key = p.key
    )

    select
        f.key,
        x.* exclude (train_frac, n_seeds, auc_mean, auc_std) replace (
            f.mode as mode,
            f.lag as lag,
            f.calendar_lag as calendar_lag,
            f.refit_every as refit_every,
            f.start as start,
            f.lag_effective as lag_effective,
            f.k_refit as k_refit,
            f.n_refits as n_refits,
            f.n_refits as n_calls,
            f.n_failures as n_failures,
            coalesce(f.n_scored, 0) as n_scored,
            _status(f.load_error, f.n_failures, f.auc) as status,
            case when f.is_sound then f.auc end as auc,
            case when f.is_sound then f.auc_se end as auc_se,
            case when f.is_sound_on_arrival then f.auc_arrival end as auc_arrival,
            case when f.is_sound and x.horizon is null then f.auc_final end as auc_final
        ),
        f.n_missing,
        case when f.is_sound_on_arrival then coalesce(f.n_common, 0)::bigint end as n_common,
        case when f.is_sound_on_arrival then f.auc_common end as auc_common,
        f.auc_diff, f.ci_low, f.ci_high
    from replay_figures as f
    inner join run_results as x on f.run_id = x.run_id and f.dataset = x.dataset;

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
            when (select coalesce(sum(g.n_rows), 0) from whole_grid as g) <= 50000000 then true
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
