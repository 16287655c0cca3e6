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

-- Takes sets. Gives their refits, each with the day of the next and of the first.
create or replace macro _dated_refits(sets) as table
    select
        evaluation, refit, refit_date,
        _month_and_day(refit_date) as fitted,
        lead(fitted) over (partition by evaluation order by refit) as replaced,
        min(refit_date) over (partition by evaluation) as first_date
    from _refits
    where evaluation in (select s.evaluation from query_table(sets) as s);

-- Takes sets, and their judged rows with the day on which each loan was `made`. Gives each of those
-- rows with each stored score of its loan.
create or replace macro _aged_scores(sets, arrivals) as table
    with aged_refits as (select * from _dated_refits(sets)),

    aged_stored as (
        select * from _stored_scores
        where evaluation in (select s.evaluation from query_table(sets) as s)
    )

    select a.* exclude (score), a.score as fresh_score, c.refit, c.score, f.fitted, f.replaced
    from aged_stored as c
    inner join query_table(arrivals) as a on c.evaluation = a.evaluation and c.pos = a.pos
    inner join aged_refits as f on c.evaluation = f.evaluation and c.refit = f.refit
    where f.fitted <= a.made and _is_scored_by(c.known_from, a.known_on, a.run_known_from);

-- Takes the same. Gives how many of those rows were made on each day after each refit, which is how
-- many scores there should be.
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
    when coalesce(made - replaced < (made - fitted) // 32 * 32, true) then (made - fitted) // 32
end;

create or replace macro _decay_by_age(sets, arrivals, alpha, weighted) as table
    with age_scores as materialized (
        select
            (key << 16) + _age(made, fitted, replaced) as key, pos, y, weight,
            score as score_a, fresh_score as score_b, false as may_bet
        from _aged_scores(sets, arrivals)
        where _age(made, fitted, replaced) is not null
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
    left join _paired_by('age_scores', weighted) as p on (c.key << 16) + c.age = p.key;

-- The windows are `n_months` long, and count from the first refit.
create or replace macro _decay_matrix(sets, arrivals, weighted) as table
    with matrix_days as materialized (
        select
            d.*,
            (d.made - _month_and_day(d.first_date)) // (32 * s.n_months) * s.n_months as months_in
        from _aged_days(sets, arrivals) as d
        inner join query_table(sets) as s on d.key = s.key
    ),

    matrix_cells as materialized (
        select
            key, refit, refit_date, months_in,
            (first_date + to_months(months_in))::date as window_start,
            greatest(_month_and_day(window_start) - fitted, 0) // 32 as age,
            sum(n_loans)::bigint as n_loans,
            row_number() over ()::integer as cell
        from matrix_days
        group by key, refit, refit_date, fitted, first_date, months_in
    ),

    matrix_places as (
        select d.key, d.refit, d.made, c.cell
        from matrix_days as d
        inner join matrix_cells as c
            on d.key = c.key and d.refit = c.refit and d.months_in = c.months_in
    ),

    matrix_scores as materialized (
        select p.cell as key, a.y, a.score, a.weight
        from _aged_scores(sets, arrivals) as a
        inner join matrix_places as p on a.key = p.key and a.refit = p.refit and a.made = p.made
    )

    select
        c.key, c.refit, c.refit_date, c.window_start, c.age,
        coalesce(a.n, 0) as n,
        coalesce(a.n_defaults, 0) as n_defaults,
        c.n_loans - coalesce(a.n, 0) as n_missing,
        _reportable(a.auc, a.n, a.n_defaults) as auc
    from matrix_cells as c
    left join _auc_by('matrix_scores', weighted) as a on c.cell = a.key;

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
                when _as_interval(size::varchar)::varchar ~ '(\d+ (year|month)s? ?)+'
                    then _in_months(_as_interval(size::varchar))
                else error('window must be whole months, such as 3mo')
            end::integer as n_months
        from _judged_sets('decay_chosen', "by", period, as_of, horizon, weighted, mode) as s
        inner join decay_chosen as c on s.run_id = c.run_id
        where s.row_independent is not false
    ),

    decay_arrivals as materialized (
        select
            key, evaluation, known_on, run_known_from, pos, y, score, weight,
            _month_and_day(time) as made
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
