-- The bins of the PSI, which the reference decides, and each cohort's loans counted in them.

-- Two numbers as one, the second below `span`. A join on one dense integer is a look-up in an array
-- for DuckDB, and ten times as fast as a join on two.
create or replace macro _packed(major, minor, span) as major::bigint * span + minor;

-- Takes the `subjects` of each key, and their `observed` values: key, cohort, is_reference,
-- subject, number, text and weight, with no row for what is missing. Counts them between the
-- reference's deciles. A value that may get a bin of its own is counted apart.
create or replace macro _psi_tallies(cohorts, subjects, observed, weighted) as table
    with tally_references as (
        select
            key, subject,
            quantile_disc(number, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]) as deciles,
            -- Only to spare the work: the values are then counted exactly.
            approx_count_distinct(number) < 100 as has_few_values
        from query_table(observed)
        where is_reference and number is not null
        group by key, subject
    ),

    -- As columns, since a look into a list costs more than the comparison.
    tally_deciles as materialized (
        select
            s.key, s.subject,
            r.deciles[1:9] as deciles,
            coalesce(r.has_few_values, false) as has_few_values,
            r.deciles[1] as d1, r.deciles[2] as d2, r.deciles[3] as d3, r.deciles[4] as d4,
            r.deciles[5] as d5, r.deciles[6] as d6, r.deciles[7] as d7, r.deciles[8] as d8,
            r.deciles[9] as d9, r.deciles[10] as highest
        from query_table(subjects) as s
        left join tally_references as r on s.key = r.key and s.subject = r.subject
    ),

    -- `high` is the least decile that the number is not above. Trying the median first is faster.
    tally_numbers as (
        select
            v.cohort, v.subject, v.number, v.weight, d.has_few_values, d.highest,
            case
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
        from query_table(observed) as v
        inner join tally_deciles as d
            on _packed(v.key, v.subject, 32768) = _packed(d.key, d.subject, 32768)
        where v.number is not null
    ),

    tally_counts as (
        select
            cohort, subject, high, null::varchar as text,
            case when has_few_values or number = coalesce(high, highest) then number end as kept,
            count(*) as n,
            case when weighted then fsum(weight) else n end as total
        from tally_numbers
        group by cohort, subject, high, kept
        union all
        select
            cohort, subject, null as high, text, null as kept,
            count(*) as n,
            case when weighted then fsum(weight) else n end as total
        from query_table(observed)
        where text is not null
        group by cohort, subject, text
    )

    select
        c.key, t.cohort, t.subject, t.text, t.n, t.total, t.high, d.has_few_values,
        t.kept as number,
        d.deciles[coalesce(list_position(d.deciles, t.high), 10) - 1] as low
    from tally_counts as t
    inner join query_table(cohorts) as c on t.cohort = c.cohort
    inner join tally_deciles as d on c.key = d.key and t.subject = d.subject;

-- Gives key, cohort, subject, n, total and the bin. Its `kind` is one 'value', which is `high` or
-- `text`; the numbers over `low` and 'up to' or 'under' `high`; 'other'; or 'missing'.
create or replace macro _psi_counts(cohorts, subjects, observed, weighted) as table
    with count_tallies as materialized (
        select * from _psi_tallies(cohorts, subjects, observed, weighted)
    ),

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
