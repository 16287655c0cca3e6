create or replace macro _cutoffs_of_one(
    run, approval, "by", period, as_of, horizon, weighted, mode
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id),

    approved_sets as materialized (
        select * from _judged_sets('the_run', "by", period, as_of, horizon, weighted, mode)
    ),

    approved_scores as materialized (
        select key, y, score, weight, exposure, loss from _judged_rows('approved_sets', "by")
        where is_judged
    ),

    approved_figures as (
        select
            c.* replace (_own_units(c.cutoff, s.score_kind) as cutoff),
            s.letters[try_cast(c.cutoff as integer)] as cutoff_grade
        from _cutoffs_by('approved_scores', approval, weighted) as c
        inner join approved_sets as s on c.key = s.key
    )

    select * from _headed('approved_sets', 'approved_figures', "by");

create or replace macro _cutoffs_of_two(
    run_a, run_b, approval, across_settings, "by", period, as_of, horizon, weighted, mode
) as table
    with swapped_sets as materialized (
        select * from _asked_pair(
            run_a, run_b, across_settings, "by", period, as_of, horizon, weighted, mode
        )
    ),

    swapped_scores as materialized (
        select key, y, score_a, score_b, weight, exposure, loss
        from _paired_rows('swapped_sets', "by")
    ),

    swapped_figures as (
        select
            c.* replace (
                _own_units(c.cutoff_a, s.score_kind) as cutoff_a,
                _own_units(c.cutoff_b, s.b.score_kind) as cutoff_b
            ),
            s.letters[try_cast(c.cutoff_a as integer)] as cutoff_grade_a,
            s.b.letters[try_cast(c.cutoff_b as integer)] as cutoff_grade_b
        from _compare_cutoffs_by('swapped_scores', approval, weighted) as c
        inner join swapped_sets as s on c.key = s.key
    )

    select * from _headed_pair('swapped_sets', 'swapped_figures', "by");

create or replace macro cutoffs(
    run_a, run_b := null, approval := [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95],
    across_settings := false,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with cutoffs_of_one as (
        select * from _cutoffs_of_one(run_a, approval, "by", period, as_of, horizon, weighted, mode)
    ),

    cutoffs_of_two as (
        select * from _cutoffs_of_two(
            run_a, run_b, approval, across_settings, "by", period, as_of, horizon, weighted, mode
        )
    )

    select c.* exclude (key)
    from query_table(case when run_b is null then 'cutoffs_of_one' else 'cutoffs_of_two' end) as c
    order by c.key, c.approval;

comment on macro table cutoffs is
'What a run approves at each share of the loans, safest first. With a second run, both on the loans
that they share, and what the first saves. See cutoffs_by and compare_cutoffs_by.';
