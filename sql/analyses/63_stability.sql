-- Takes sets, and their judged scores with a window_start.
create or replace macro _stability_of(sets, windowed, alpha, "by") as table
    with stable_windows as (
        select w.* replace (case when s.may_be_pd then w.mean_pd end as mean_pd)
        from query_table(sets) as s
        inner join stability_by(windowed, alpha := alpha) as w on s.key = w.key
    )

    select * exclude (key) from _headed(sets, 'stable_windows', "by")
    order by key, window_start;

create or replace macro stability_runs(
    chosen, size, alpha := 0.05,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with windowed_sets as materialized (
        select * from _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode)
    ),

    windowed_scores as (
        select key, y, score, window_start(_clock(dataset, pos, time, size), size) as window_start
        from _judged_rows('windowed_sets', "by")
        where is_judged
    )

    select * from _stability_of('windowed_sets', 'windowed_scores', alpha, "by");

create or replace macro stability(
    run, size, alpha := 0.05,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id)

    select * from stability_runs(
        'the_run', size, alpha := alpha,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table stability is
'Stability of a run per window, whose size is a number of positions or an interval. See
stability_by.';
comment on macro table stability_runs is
'stability for the runs in the column run_id of a table. It reads no other scores.';
