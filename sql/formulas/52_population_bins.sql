-- The bins of the PSI, which the reference decides, and each cohort's loans counted in them.

-- Takes the `subjects` of each key, and the reference's numbers with key and subject. Gives a row
-- for each subject. The deciles are columns too, since a look into a list costs more than a test.
create or replace macro _deciles(subjects, numbers) as table
    with decile_lists as (
        select
            key, subject,
            quantile_disc(number, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]) as cuts,
            -- Only to spare the work: the values are then counted exactly.
            approx_count_distinct(number) < 100 as has_few_values
        from query_table(numbers)
        group by key, subject
    )

    select
        s.key, s.subject,
        coalesce(r.has_few_values, false) as has_few_values,
        r.cuts[1:9] as cuts,
        r.cuts[1] as d1, r.cuts[2] as d2, r.cuts[3] as d3, r.cuts[4] as d4, r.cuts[5] as d5,
        r.cuts[6] as d6, r.cuts[7] as d7, r.cuts[8] as d8, r.cuts[9] as d9, r.cuts[10] as highest
    from query_table(subjects) as s
    left join decile_lists as r on s.key = r.key and s.subject = r.subject;

-- A key's subject as one number. DuckDB joins on one dense integer by a look-up in an array.
create or replace macro _subject_slot(key, subject) as key::bigint * 32768 + subject;

-- Takes those deciles, and numbers with key, cohort, subject and weight. Counts them between the
-- deciles `low` and `high`. One that may get a bin of its own is counted apart, with its `number`.
create or replace macro _number_tallies(deciles, numbers, weighted) as table
    with tally_numbers as (
        select
            v.key, v.cohort, v.subject, v.number, v.weight, d.has_few_values, d.highest,
            case
                -- The median first, which halves the tests.
                when v.number <= d.d5
                    then case
                        when v.number <= d.d1 then d.d1
                        when v.number <= d.d2 then d.d2
                        when v.number <= d.d3 then d.d3
                        when v.number <= d.d4 then d.d4
                        else d.d5
                    end
                when v.number <= d.d6 then d.d6
                when v.number <= d.d7 then d.d7
                when v.number <= d.d8 then d.d8
                when v.number <= d.d9 then d.d9
            end as high
        from query_table(numbers) as v
        inner join query_table(deciles) as d
            on _subject_slot(v.key, v.subject) = _subject_slot(d.key, d.subject)
    ),

    tally_counts as (
        select
            key, cohort, subject, high,
            case when has_few_values or number = coalesce(high, highest) then number end as kept,
            count(*) as n,
            case when weighted then fsum(weight) else n end as total
        from tally_numbers
        group by key, cohort, subject, high, kept
    )

    select
        t.key, t.cohort, t.subject, t.n, t.total, d.has_few_values,
        null::varchar as text,
        t.kept as number,
        d.cuts[coalesce(list_position(d.cuts, t.high), 10) - 1] as low,
        t.high
    from tally_counts as t
    inner join query_table(deciles) as d on t.key = d.key and t.subject = d.subject;

-- Takes the subjects, and texts with key, cohort, subject and weight. Counts each text.
create or replace macro _text_tallies(subjects, texts, weighted) as table
    with tally_texts as (
        select
            key, cohort, subject, text,
            count(*) as n,
            case when weighted then fsum(weight) else n end as total
        from query_table(texts)
        group by key, cohort, subject, text
    )

    select t.* from tally_texts as t
    inner join query_table(subjects) as s on t.key = s.key and t.subject = s.subject;

-- Takes cohorts and their tallies; a loan with no tally is missing. Gives key, cohort, subject, n,
-- total and the bin. Its `kind` is one 'value', which is `high` or `text`; the numbers over `low`
-- and 'up to' or 'under' `high`; 'other'; or 'missing'.
create or replace macro _psi_counts(cohorts, tallies) as table
    with count_tallies as materialized (select * from query_table(tallies)),

    count_levels as (
        select
            t.key, t.subject, t.number, t.text,
            sum(t.n) as n_loans,
            row_number() over (
                partition by t.key, t.subject order by n_loans desc, t.number asc, t.text asc
            ) as place,
            -- Twenty amounts that never repeat are a small sample, and not the only ones there are.
            t.text is not null or (
                bool_and(t.has_few_values)
                and count(*) over (partition by t.key, t.subject)
                <= least(20, sum(n_loans) over (partition by t.key, t.subject) / 2)
            ) as are_levels
        from count_tallies as t
        inner join query_table(cohorts) as c on t.cohort = c.cohort
        where c.is_reference
        group by t.key, t.subject, t.number, t.text
    ),

    count_sizes as (
        select key, sum(n) as n_loans from query_table(cohorts)
        where is_reference
        group by key
    ),

    count_rules as (
        select
            l.key, l.subject,
            not bool_and(l.are_levels) as is_cut,
            list(struct_pack(l.number, l.text)) filter (
                where case
                    when l.are_levels then l.place <= 20
                    else l.number is not null and 10 * l.n_loans >= s.n_loans
                end
            ) as own_bins
        from count_levels as l
        inner join count_sizes as s on l.key = s.key
        group by l.key, l.subject
    ),

    count_placed as (
        select
            t.*,
            case
                when list_contains(r.own_bins, struct_pack(t.number, t.text)) then 'value'
                when not coalesce(r.is_cut, false) then 'other'
                when list_contains(r.own_bins, struct_pack(number := t.high, t.text)) then 'under'
                else 'up to'
            end as kind
        from count_tallies as t
        left join count_rules as r on t.key = r.key and t.subject = r.subject
    ),

    count_subjects as (select distinct key, subject from count_tallies),

    count_filled as (
        select cohort, subject, sum(n) as n, fsum(total) as total from count_tallies
        group by cohort, subject
    )

    select
        key, cohort, subject, kind, n, total,
        case when kind = 'value' then text end as text,
        case when kind in ('under', 'up to') then low end as low,
        case when kind = 'value' then number when kind != 'other' then high end as high
    from count_placed
    union all
    select
        c.key, c.cohort, s.subject,
        'missing' as kind,
        c.n - coalesce(f.n, 0) as n,
        greatest(c.total - coalesce(f.total, 0), 0) as total,
        null as text, null as low, null as high
    from query_table(cohorts) as c
    inner join count_subjects as s on c.key = s.key
    left join count_filled as f on c.cohort = f.cohort and s.subject = f.subject
    where c.n > coalesce(f.n, 0);
