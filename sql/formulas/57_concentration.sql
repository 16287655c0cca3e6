-- An aggregate over the `amount` of each grade: the ECB's Herfindahl index, from 0 for equal shares
-- of all `n_grades` to 1 for everything in one. Rounding must not carry it under 0.
create or replace macro _herfindahl(amount, n_grades) as
abs(1 + ln(fsum(amount * amount) / nullif(pow(fsum(amount), 2), 0)) / nullif(ln(n_grades), 0));

-- Takes key, grade (of any type; a loan without one is left out), exposure (which may be null) and
-- n_grades, the size of that key's whole scale. Gives the columns of concentration_by.
create or replace macro _concentration_by(source) as table
    with concentration_grades as (
        select key, count(*)::double as loans, fsum(exposure) as exposure, max(n_grades) as scale
        from query_table(source)
        where grade is not null
        group by key, grade
    )

    select
        key,
        sum(loans)::bigint as n,
        case
            when count(*) <= max(scale) then max(scale)::bigint
            else error(format('{} grades occur, but the scale has {}', count(*), max(scale)))
        end as n_grades,
        _herfindahl(loans, max(scale)) as herfindahl,
        _herfindahl(exposure, max(scale)) as herfindahl_exposure
    from concentration_grades
    group by key;

create or replace macro concentration_by(source, n_grades := null) as table
    with concentration_scale as (
        select coalesce(n_grades, count(distinct grade)) as scale
        from query_table(source)
    ),

    concentration_rows as (
        select r.key, r.grade, _checked_weight(r.exposure) as exposure, s.scale as n_grades
        from _with_amounts(source) as r
        cross join concentration_scale as s
    )

    select * from _concentration_by('concentration_rows');

comment on macro table concentration_by is
'Herfindahl index of the grades, from 0 (even) to 1 (all in one); null for a scale of one grade.
Takes key, grade and perhaps exposure. The scale has n_grades, or else the grades of the whole
table. Gives key, n, n_grades, herfindahl (by count) and herfindahl_exposure.';
