create or replace macro calibration_runs(
    chosen, bins := 10, edges := null, grades := null, correlation := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with calibrated_sets as materialized (
        select * from _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode)
    ),

    calibrated_scores as (
        select key, whole_key, book, pos, y, score, weight, score_kind
        from _judged_labels('calibrated_sets', "by")
    ),

    -- Each imported letter grade is its own bin.
    calibrated_units as materialized (
        select
            key, y, weight,
            _own_units(score, score_kind) as score,
            coalesce(score_kind = 'grade', false) and edges is null as is_letter
        from calibrated_scores
    ),

    calibrated_numbers as (
        select * from calibrated_units
        where not is_letter
    ),

    calibrated_letters as (
        select *, score::bigint as bin from calibrated_units
        where is_letter
    ),

    calibrated_sums as (
        select * from _binned_sums('calibrated_numbers', bins, edges, weighted)
        union all by name
        select * from _bin_sums('calibrated_letters', weighted)
    ),

    calibrated_by_score as (
        select
            c.* replace (
                case
                    when edges is null and s.letters is null
                        then rank() over (partition by c.key order by c.bin)
                    else c.bin
                end as bin
            ),
            case when edges is null then s.letters[c.bin] end as grade
        from _tested_bins('calibrated_sums', correlation) as c
        inner join calibrated_sets as s on c.key = s.key
    ),

    calibrated_attributes as (
        select
            key, y, weight,
            _own_units(score, score_kind) as score,
            struct_pack(place := bin, grade := grade) as bin
        from _graded_by_attribute('calibrated_sets', 'calibrated_scores', grades)
    ),

    calibrated_by_attribute as (
        select c.* replace (c.bin.place as bin), c.bin.grade
        from _bin_figures('calibrated_attributes', weighted, correlation) as c
    ),

    calibrated_bins as (
        select
            c.key, c.bin, c.grade, c.score_low, c.score_high, c.n, c.n_defaults,
            case
                when not s.may_be_pd or c.mean_pd is null then null
                when list_min(edges::double[]) < 0 or list_max(edges::double[]) > 1
                    then error('the scores are probabilities, so grade edges must lie from 0 to 1')
                else c.mean_pd
            end as mean_pd,
            c.default_rate,
            case when s.may_be_pd then c.p_value end as p_value,
            case when s.may_be_pd then c.p_correlated end as p_correlated
        from
            query_table(
                case
                    when grades is null then 'calibrated_by_score' else 'calibrated_by_attribute'
                end
            ) as c
        inner join calibrated_sets as s on c.key = s.key
    ),

    -- A segment called grade keeps its name.
    calibrated_figures as (
        select
            columns(lambda name: name != 'grade' or not list_contains(_as_names("by"), 'grade'))
        from calibrated_bins
    )

    select * exclude (key) from _headed('calibrated_sets', 'calibrated_figures', "by")
    order by key, bin;

create or replace macro calibration(
    run, bins := 10, edges := null, grades := null, correlation := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id)

    select * from calibration_runs(
        'the_run', bins := bins, edges := edges, grades := grades, correlation := correlation,
        "by" := "by", period := period, as_of := as_of, horizon := horizon, weighted := weighted,
        mode := mode
    );

comment on macro table calibration is
'Calibration of a run, one row per dataset, split, segment and bin. The bins are of equal size, lie
between edges, or are the values of the attribute grades.';
comment on macro table calibration_runs is
'calibration for the runs in the column run_id of a table. It reads no other scores.';
