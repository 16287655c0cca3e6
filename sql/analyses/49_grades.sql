-- A score in the units in which it was given. Points are stored negated.
create or replace macro _own_units(score, score_kind) as
case when score_kind = 'points' then -score else score end;

-- Takes sets, and their rows with key, whole_key, book, pos and score. Gives the rows with `grade`,
-- their value of the attribute `name`, and `bin`, which numbers the grades from the safest by their
-- mean score. The loans with no grade come last. `n_grades` counts the grades of the whole book.
create or replace macro _graded_by_attribute(sets, scores, name) as table
    with grading_books as materialized (
        select
            book, known_on,
            [coalesce(_attribute_place(attributes, name), _no_attribute(dataset, attributes, name))]
                as by_places
        from query_table(sets)
        where book is not null
    ),

    grading_values as materialized (
        select book, pos, _attribute_text(number, text) as grade
        from _segment_values('grading_books')
    ),

    grading_scales as (
        select book, count(distinct grade) as n_grades from grading_values
        group by book
    ),

    grading_rows as materialized (
        select r.*, v.grade
        from query_table(scores) as r
        left join grading_values as v on r.book = v.book and r.pos = v.pos
    ),

    grading_order as (
        select
            whole_key, grade,
            row_number() over (partition by whole_key order by grade is null, avg(score), grade)
                as bin
        from grading_rows
        group by whole_key, grade
    )

    select r.*, o.bin, s.n_grades
    from grading_rows as r
    inner join grading_order as o
        on r.whole_key = o.whole_key and r.grade is not distinct from o.grade
    left join grading_scales as s on r.book = s.book;
