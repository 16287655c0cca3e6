-- What is validated: one row per finished dataset, and split, of the runs in the column run_id.
create or replace macro _judged_sets(chosen) as table
    select
        row_number() over (
            order by r.run_id, list_position(r.datasets, e.dataset), s.split
        )::integer as key,
        r.run_id, r.model, e.dataset, s.split::integer as split,
        case r.protocol when 'stream' then r.mode when 'iid' then 'iid' else 'arrival' end as mode,
        x.status, x.auc_arrival, e.evaluation, e.book, e.n_resolved,
        x.n_failures = 0 as is_sound,
        coalesce(r.score_kind = 'probability', true) as may_be_pd
    from _runs as r
    inner join _evaluations as e on r.run_id = e.run_id
    inner join _results as x on e.evaluation = x.evaluation
    cross join unnest(coalesce(range(r.n_seeds), [null])) as s (split)
    where r.run_id in (select c.run_id from query_table(chosen) as c);

-- Takes those rows. Gives key, pos, y and score of the resolved scores in each one's mode.
create or replace macro _judged_scores(judged) as table
    select s.key, c.pos, c.y, c.score
    from _committed as c
    inner join query_table(judged) as s on c.evaluation = s.evaluation
    where
        s.is_sound and c.pos < s.n_resolved and (s.split is null or s.split = c.refit)
        and case when s.mode = 'arrival' then c.on_arrival else c.counts end;

create or replace macro validate_runs(chosen, alpha := 0.05) as table
    with validated_sets as materialized (
        select * from _judged_sets(chosen)
    ),

    validated_scores as materialized (
        select key, y, score from _judged_scores('validated_sets')
    )

    select
        s.run_id, s.model, s.dataset, s.split, s.mode, s.status, v.n, v.n_defaults,
        _reportable(v.auc, v.n, v.n_defaults) as auc,
        s.auc_arrival,
        _reportable(v.auc_se, v.n, v.n_defaults) as auc_se,
        _reportable(v.auc_low, v.n, v.n_defaults) as auc_low,
        _reportable(v.auc_high, v.n, v.n_defaults) as auc_high,
        _reportable(v.gini, v.n, v.n_defaults) as gini,
        _reportable(v.ks, v.n, v.n_defaults) as ks,
        case when s.may_be_pd then v.brier end as brier,
        case when s.may_be_pd then v.log_loss end as log_loss,
        case when s.may_be_pd then v.mean_pd end as mean_pd,
        v.default_rate,
        case when s.may_be_pd then v.spiegelhalter_z end as spiegelhalter_z
    from validated_sets as s
    left join validate_by('validated_scores', alpha := alpha) as v on s.key = v.key
    order by s.key;

create or replace macro calibration_runs(chosen, bins := 10, edges := null) as table
    with calibrated_sets as materialized (
        select * from _judged_sets(chosen)
    ),

    calibrated_scores as (
        select key, y, score from _judged_scores('calibrated_sets')
    )

    select
        s.run_id, s.model, s.dataset, s.split, s.mode,
        c.* exclude (key, p_correlated) replace (
            case
                when s.may_be_pd then c.mean_pd
                when edges is not null
                    then error('grade edges are probabilities, but these scores are not')
            end as mean_pd,
            case when s.may_be_pd then c.p_value end as p_value
        )
    from calibrated_sets as s
    inner join calibration_by('calibrated_scores', bins := bins, edges := edges) as c
        on s.key = c.key
    order by s.key, c.bin;

-- Takes the rows of _judged_sets, and their scores with a window_start.
create or replace macro _stability_of(judged, windowed, alpha) as table
    select
        s.run_id, s.model, s.dataset, s.split, s.mode,
        w.* exclude (key) replace (case when s.may_be_pd then w.mean_pd end as mean_pd)
    from query_table(judged) as s
    inner join stability_by(windowed, alpha := alpha) as w on s.key = w.key
    order by s.key, w.window_start;

create or replace macro stability_runs(chosen, size, alpha := 0.05) as table
    with windowed_sets as materialized (
        select * from _judged_sets(chosen)
    ),

    windowed_scores as (
        select
            c.key, c.y, c.score,
            window_start(_clock(s.dataset, c.pos, o.time, size), size) as window_start
        from _judged_scores('windowed_sets') as c
        inner join windowed_sets as s on c.key = s.key
        inner join _outcomes as o on s.book = o.book and c.pos = o.pos
    )

    select * from _stability_of('windowed_sets', 'windowed_scores', alpha);

create or replace macro validate(run, alpha := 0.05) as table
    with the_run as (select find_run(run) as run_id)

    select * from validate_runs('the_run', alpha := alpha);

create or replace macro calibration(run, bins := 10, edges := null) as table
    with the_run as (select find_run(run) as run_id)

    select * from calibration_runs('the_run', bins := bins, edges := edges);

create or replace macro stability(run, size, alpha := 0.05) as table
    with the_run as (select find_run(run) as run_id)

    select * from stability_runs('the_run', size, alpha := alpha);

comment on macro table validate is
'Ranking and probability figures of a run, one row per dataset and split. See validate_by.';
comment on macro table calibration is
'Calibration of a run, one row per dataset, split and bin. See calibration_by.';
comment on macro table stability is
'Stability of a run per window, whose size is a number of positions or an interval. See
stability_by.';
comment on macro table validate_runs is
'validate for the runs in the column run_id of a table. It reads no other scores.';
comment on macro table calibration_runs is
'calibration for the runs in the column run_id of a table. It reads no other scores.';
comment on macro table stability_runs is
'stability for the runs in the column run_id of a table. It reads no other scores.';
