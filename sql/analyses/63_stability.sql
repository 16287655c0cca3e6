-- Takes sets, and their `_watched_rows` with a window_start.
create or replace macro _stability_of(sets, windowed, alpha, "by", weighted := false) as table
    with stable_scores as (
        select
            key, window_start, is_selected, in_sample, in_reference,
            y, score, stated_score, weight, train_n
        from query_table(windowed)
    ),

    stable_windows as (
        select w.* replace (case when s.may_be_pd then w.mean_pd end as mean_pd)
        from query_table(sets) as s
        inner join _stability_by('stable_scores', alpha, weighted) as w on s.key = w.key
    )

    select * exclude (key) from _headed(sets, 'stable_windows', "by")
    order by key, window_start;

create or replace macro stability_runs(
    chosen, size, alpha := 0.05, reference := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with windowed_runs as materialized (
        select * from _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode)
    ),

    windowed_sets as materialized (select * from _with_reference('windowed_runs', reference)),

    windowed_scores as (
        select *, window_start(_clock(dataset, pos, time, size), size) as window_start
        from _watched_rows('windowed_sets', reference, "by")
    )

    select *
    from _stability_of('windowed_sets', 'windowed_scores', alpha, "by", weighted := weighted);

create or replace macro stability(
    run, size, alpha := 0.05, reference := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id)

    select * from stability_runs(
        'the_run', size, alpha := alpha, reference := reference,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table stability is
'Stability of a run per window, whose size is a number of positions or an interval. See
stability_by. The reference is a period, and by default the development sample if there is one.';
comment on macro table stability_runs is
'stability for the runs in the column run_id of a table. It reads no other scores.';
