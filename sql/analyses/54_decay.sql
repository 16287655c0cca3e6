-- A day as a number on which every month is 32 long, so that the whole months between two days are
-- their difference // 32. Over millions of scores, that is many times faster than date_sub.
create or replace macro _month_and_day(day) as
(32 * (12 * year(day) + month(day)) + day(day))::integer;

-- Why a row of `runs` has no decay; null if it has.
create or replace macro _lacks_decay(r) as
coalesce(
    case
        when r['protocol'] = 'stream' and r['refit_every'] is null
            then 'a run with a calendar lag and refit_every'
    end,
    _lacks_later_scores(r)
);

-- Takes sets. Gives their refits, each with its own day and that of the next as `_month_and_day`.
create or replace macro _dated_refits(sets) as table
    select
        evaluation, refit, refit_date,
        _month_and_day(refit_date) as fitted,
        lead(fitted) over (partition by evaluation order by refit) as replaced
    from _refits
    where evaluation in (select s.evaluation from query_table(sets) as s);

-- Takes stored scores, and judged rows. Gives each score with its loan's row. A loan gets all of
-- its scores at once, so they were known when its arrival score was.
create or replace macro _aged_scores(scores, arrivals) as table
    select a.*, c.* exclude (evaluation, pos, score), c.score as aged_score
    from query_table(scores) as c
    inner join query_table(arrivals) as a
        on _slot(c.evaluation, c.pos) = _slot(a.evaluation, a.pos);

-- Takes sets, and their judged rows with the day on which each loan was `made`. Gives how many were
-- made on each day after each refit, which is how many scores there should be.
create or replace macro _aged_days(sets, arrivals) as table
    with days_made as (
        select key, evaluation, made, count(*) as n_loans from query_table(arrivals)
        group by key, evaluation, made
    )

    select d.*, f.* exclude (evaluation)
    from days_made as d
    inner join _dated_refits(sets) as f on d.evaluation = f.evaluation and d.made >= f.fitted;

-- A refit's age in whole months when a loan was made. Null if the next refit was then as old, as
-- with weekly refits, since the interval needs each loan to count once at an age.
create or replace macro _age(made, fitted, replaced) as
case
    when made >= fitted and coalesce(made - replaced < (made - fitted) // 32 * 32, true)
        then (made - fitted) // 32
end;

create or replace macro _decay_by_age(sets, arrivals, alpha, weighted) as table
    with age_refits as materialized (select * from _dated_refits(sets)),

    age_stored as (
        select f.evaluation, c.pos, c.score, f.fitted, f.replaced
        from _stored_scores as c
        inner join age_refits as f on c.evaluation = f.evaluation and c.refit = f.refit
    ),

    age_rows as (
        select *, _age(made, fitted, replaced) as age from _aged_scores('age_stored', arrivals)
    ),

    age_scores as materialized (
        select
            _slot(key, age) as key, pos, y, weight, aged_score as score_a, score as score_b,
            false as may_bet
        from age_rows
        where age is not null
    ),

    age_cells as (
        select key, _age(made, fitted, replaced) as age, sum(n_loans)::bigint as n_loans
        from _aged_days(sets, arrivals)
        where age is not null
        group by key, age
    )

    select
        c.key, c.age,
        coalesce(p.n, 0) as n,
        coalesce(p.n_defaults, 0) as n_defaults,
        p.effective_defaults,
        c.n_loans - coalesce(p.n, 0) as n_missing,
        _reportable(p.auc_a, p.n, p.n_defaults) as auc,
        _reportable(p.auc_b, p.n, p.n_defaults) as auc_fresh,
        _reportable(p.auc_diff, p.n, p.n_defaults) as auc_diff,
        _reportable(p.auc_diff - critical_z(alpha) * p.se, p.n, p.n_defaults) as ci_low,
        _reportable(p.auc_diff + critical_z(alpha) * p.se, p.n, p.n_defaults) as ci_high
    from age_cells as c
    left join _paired_by('age_scores', weighted) as p on _slot(c.key, c.age) = p.key;

-- The months from the first refit to the start of the window in which a loan was made.
create or replace macro _months_to_window(made, first_date, n_months) as
(made - _month_and_day(first_date)) // (32 * n_months) * n_months;

-- A segment, a window and a refit as one number. No book has 65,536 months or calendar refits.
create or replace macro _matrix_cell(key, months_in, refit) as
_slot(key, months_in::bigint * 65536 + refit);

create or replace macro _decay_matrix(sets, arrivals, weighted) as table
    with matrix_calendars as materialized (
        select s.key, s.n_months, min(f.refit_date) as first_date
        from query_table(sets) as s
        inner join _refits as f on s.evaluation = f.evaluation
        group by s.key, s.n_months
    ),

    matrix_cells as (
        select
            d.key, d.refit, d.refit_date, d.fitted, c.first_date,
            _months_to_window(d.made, c.first_date, c.n_months) as months_in,
            sum(d.n_loans)::bigint as n_loans
        from _aged_days(sets, arrivals) as d
        inner join matrix_calendars as c on d.key = c.key
        group by d.key, d.refit, d.refit_date, d.fitted, c.first_date, months_in
    ),

    matrix_loans as materialized (
        select
            a.evaluation, a.pos, a.y, a.weight,
            _matrix_cell(a.key, _months_to_window(a.made, c.first_date, c.n_months), 0) as cell
        from query_table(arrivals) as a
        inner join matrix_calendars as c on a.key = c.key
    ),

    matrix_stored as (
        select c.* from _stored_scores as c
        where c.evaluation in (select s.evaluation from query_table(sets) as s)
    ),

    matrix_scores as materialized (
        select cell + refit as key, y, aged_score as score, weight
        from _aged_scores('matrix_stored', 'matrix_loans')
    )

    select
        c.key, c.refit, c.refit_date,
        (c.first_date + to_months(c.months_in))::date as window_start,
        greatest(_month_and_day(window_start) - c.fitted, 0) // 32 as age,
        coalesce(a.n, 0) as n,
        coalesce(a.n_defaults, 0) as n_defaults,
        c.n_loans - coalesce(a.n, 0) as n_missing,
        _reportable(a.auc, a.n, a.n_defaults) as auc
    from matrix_cells as c
    left join _auc_by('matrix_scores', weighted) as a
        on _matrix_cell(c.key, c.months_in, c.refit) = a.key;

create or replace macro decay_runs(
    chosen, matrix := false, size := null, alpha := 0.05,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with decay_chosen as materialized (
        select r.run_id, r.refit_every from runs as r
        where
            r.run_id in (select c.run_id from query_table(chosen) as c) and _lacks_decay(r) is null
    ),

    decay_sets as materialized (
        select
            s.*,
            case
                when size is null
                    then greatest(_in_months(_as_interval(nullif(c.refit_every, 'never'))), 1)
                when _whole_steps(_as_interval(size::varchar), interval 1 month) > 0
                    then _in_months(_as_interval(size::varchar))
                else error('window must be whole months, such as 3mo')
            end::integer as n_months
        from _judged_sets('decay_chosen', "by", period, as_of, horizon, weighted, mode) as s
        inner join decay_chosen as c on s.run_id = c.run_id
        where s.row_independent is not false
    ),

    decay_arrivals as materialized (
        select key, evaluation, pos, y, score, weight, _month_and_day(time) as made
        from _judged_rows('decay_sets', "by")
        where is_judged
    ),

    decay_ages as (select * from _decay_by_age('decay_sets', 'decay_arrivals', alpha, weighted)),

    decay_cells as (select * from _decay_matrix('decay_sets', 'decay_arrivals', weighted)),

    decay_figures as (
        select * from query_table(case when matrix then 'decay_cells' else 'decay_ages' end)
    ),

    decay_headed as (
        select * from _headed('decay_sets', 'decay_figures', "by")
        order by all
    )

    select * exclude (key) from decay_headed;

create or replace macro decay(
    run, matrix := false, size := null, alpha := 0.05,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with decay_found as materialized (
        select r.run_id, _lacks_decay(r) as need, x.dataset, x.row_independent
        from runs as r
        left join run_results as x on r.run_id = x.run_id
        where r.run_id = find_run(run, as_of := as_of)
    ),

    the_run as materialized (
        select run_id from decay_found
        where case
            when need is not null then error('decay needs ' || need)
            when row_independent is false
                then error(dataset || ' has no arrival scores: the model read later loans')
            else true
        end
    )

    select * from decay_runs(
        'the_run', matrix := matrix, size := size, alpha := alpha,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table decay is
'What a model loses as it ages: for each age in months, the AUC against that of the arrival scores
on the same loans. With matrix := true, the AUC of each refit in each window of origination.';
comment on macro table decay_runs is
'decay for the runs in the column run_id of a table. It passes over those that have none.';
