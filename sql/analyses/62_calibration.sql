create or replace macro calibration_runs(
    chosen, bins := 10, edges := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with calibrated_sets as materialized (
        select * from _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode)
    ),

    calibrated_scores as (
        select key, y, score, weight from _judged_rows('calibrated_sets', "by")
        where is_judged
    ),

    calibrated_bins as (
        select
            c.* exclude (p_correlated) replace (
                case
                    when s.may_be_pd then c.mean_pd
                    when edges is not null and s.has_own_horizon
                        then error('grade edges are probabilities, but these scores are not')
                end as mean_pd,
                case when s.may_be_pd then c.p_value end as p_value
            )
        from calibrated_sets as s
        inner join _calibration_by('calibrated_scores', bins, edges, weighted, null) as c
            on s.key = c.key
    )

    select * exclude (key) from _headed('calibrated_sets', 'calibrated_bins', "by")
    order by key, bin;

create or replace macro calibration(
    run, bins := 10, edges := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id)

    select * from calibration_runs(
        'the_run', bins := bins, edges := edges,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table calibration is
'Calibration of a run, one row per dataset, split, segment and bin. See calibration_by.';
comment on macro table calibration_runs is
'calibration for the runs in the column run_id of a table. It reads no other scores.';
