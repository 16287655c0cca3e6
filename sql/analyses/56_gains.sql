create or replace macro gains_runs(
    chosen, bins := 20,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with gained_sets as materialized (
        select * from _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode)
    ),

    gained_scores as materialized (
        select key, y, score, weight from _judged_labels('gained_sets', "by")
    ),

    gained_bins as (
        select
            g.* replace (
                case when s.score_kind = 'points' then -g.score_high else g.score_low end
                    as score_low,
                case when s.score_kind = 'points' then -g.score_low else g.score_high end
                    as score_high
            )
        from _gains_by('gained_scores', bins, weighted) as g
        inner join gained_sets as s on g.key = s.key
    )

    select * exclude (key) from _headed('gained_sets', 'gained_bins', "by")
    order by key, bin;

create or replace macro gains(
    run, bins := 20,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id)

    select * from gains_runs(
        'the_run', bins := bins,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table gains is
'The table behind the CAP, ROC and lift curves of a run, riskiest bin first. See gains_by.';
comment on macro table gains_runs is
'gains for the runs in the column run_id of a table. It reads no other scores.';
