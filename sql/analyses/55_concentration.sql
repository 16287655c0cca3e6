create or replace macro concentration(
    run, grades := null, edges := null, n_grades := null,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id),

    concentrated_sets as materialized (
        select * from _judged_sets('the_run', "by", period, as_of, horizon, weighted, mode)
    ),

    concentrated_scores as (
        select key, whole_key, book, pos, score, exposure, score_kind, letters
        from _judged_rows('concentrated_sets', "by")
        where is_judged
    ),

    concentrated_by_score as (
        select
            key, exposure,
            case
                when edges is not null
                    then _bin_at(_own_units(score, score_kind), null, null, null, edges::double[])
                when letters is not null then score
                else error('give grades: an attribute, or the edges between them')
            end as grade,
            coalesce(len(edges::double[]) + 1, len(letters)) as n_grades
        from concentrated_scores
    ),

    concentrated_by_attribute as (
        select * from _graded_by_attribute('concentrated_sets', 'concentrated_scores', grades)
    ),

    concentrated_rows as (
        select g.key, g.grade, g.exposure, coalesce(n_grades, g.n_grades) as n_grades
        from query_table(
            case
                when grades is null then 'concentrated_by_score' else 'concentrated_by_attribute'
            end
        ) as g
    ),

    concentrated_figures as (select * from _concentration_by('concentrated_rows'))

    select * exclude (key) from _headed('concentrated_sets', 'concentrated_figures', "by")
    order by key;

comment on macro table concentration is
'The Herfindahl index of the judged loans over the grades of a scale, by count and by exposure. The
grades are an attribute, lie between edges, or were imported as the score.';
