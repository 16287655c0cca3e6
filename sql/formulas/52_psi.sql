-- The population stability index of each window against a reference.
--
-- A cohort is the loans of one key and window that are alike in whether they are selected, in the
-- development sample, and in the reference that was asked for. Each side of a comparison is thus
-- some whole cohorts, and a loan's values are counted only once.

-- A window function over cohorts: whether this one is in the earliest windows of its `series` that
-- together hold `enough` of `amount`, or this `part` of all that there is.
create or replace macro _is_among_earliest(series, window_start, amount, enough, part) as
sum(amount) over (partition by series order by window_start)
- sum(amount) over (partition by series, window_start)
< least(enough, sum(amount) over (partition by series) / part);

-- Takes loans with key, window_start, is_selected, in_sample, in_reference (null unless one was
-- asked for) and weight. Gives a row for each cohort. Those of one window share a window_id.
create or replace macro _cohorts(loans, weighted) as table
    with cohort_sums as (
        select
            key, window_start, is_selected, in_sample, in_reference,
            count(*) as n,
            case when weighted then fsum(weight) else n end as total,
            case when weighted then fsum(weight * weight) else n end as squares
        from query_table(loans)
        group by key, window_start, is_selected, in_sample, in_reference
    )

    select
        *,
        row_number() over (
            order by key, window_start, is_selected, in_sample, in_reference
        )::integer as cohort,
        dense_rank() over (order by key, window_start)::integer as window_id,
        case
            when in_reference is not null then in_reference
            when bool_or(in_sample) over (partition by key) then in_sample
            else _is_among_earliest(key, window_start, n, 1000, 3)
        end as is_reference
    from cohort_sums;

-- Gives each of those loans with its cohort, window_id and is_reference.
create or replace macro _in_cohorts(loans, cohorts) as table
    select l.*, c.cohort, c.window_id, c.is_reference
    from query_table(loans) as l
    inner join query_table(cohorts) as c
        on
            l.key = c.key and l.window_start = c.window_start and l.is_selected = c.is_selected
            and l.in_sample = c.in_sample and l.in_reference is not distinct from c.in_reference;

-- Gives one row for each window that has selected loans: the sizes of both sides, and whether they
-- share loans. With weights a side counts as the number of equal loans that would be as exact.
create or replace macro _psi_windows(cohorts) as table
    with psi_references as (
        select
            key,
            sum(n)::bigint as n,
            fsum(total) as total,
            fsum(total) / nullif(fsum(squares), 0) as scale
        from query_table(cohorts)
        where is_reference
        group by key
    )

    select
        c.key, c.window_id, c.window_start,
        sum(c.n)::bigint as n,
        bool_or(c.is_reference) as is_reference,
        fsum(c.total) / nullif(fsum(c.squares), 0) as scale,
        fsum(c.total) * (fsum(c.total) / nullif(fsum(c.squares), 0)) as effective_n,
        r.n as n_reference,
        r.scale as reference_scale,
        r.total * r.scale as effective_reference
    from query_table(cohorts) as c
    left join psi_references as r on c.key = r.key
    where c.is_selected
    group by c.key, c.window_id, c.window_start, r.n, r.total, r.scale;

-- Takes `observed` values: key, cohort, is_reference, subject, number, text and weight, with no row
-- for what is missing. Counts them in the cells between the reference's deciles. A value that may
-- get a bin of its own is counted apart, with its number or text.
create or replace macro _psi_tallies(observed, weighted) as table
    with tally_deciles as materialized (
        select
            key, subject,
            quantile_disc(number, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]) as deciles,
            -- Only to spare the work: the values are then counted exactly.
            approx_count_distinct(number) < 100 as has_few_values
        from query_table(observed)
        where is_reference and number is not null
        group by key, subject
    ),

    tally_values as (
        select
            v.key, v.cohort, v.subject, v.number, v.text, v.weight, d.has_few_values,
            case
                when v.number <= d.deciles[1] then 1
                when v.number <= d.deciles[2] then 2
                when v.number <= d.deciles[3] then 3
                when v.number <= d.deciles[4] then 4
                when v.number <= d.deciles[5] then 5
                when v.number <= d.deciles[6] then 6
                when v.number <= d.deciles[7] then 7
                when v.number <= d.deciles[8] then 8
                when v.number <= d.deciles[9] then 9
                else 10
            end as decile,
            v.number = d.deciles[decile] as is_decile
        from query_table(observed) as v
        left join tally_deciles as d on v.key = d.key and v.subject = d.subject
    ),

    tally_counts as (
        select
            key, cohort, subject, decile, text,
            case when has_few_values or is_decile then number end as kept,
            count(*) as n,
            case when weighted then fsum(weight) else n end as total
        from tally_values
        group by key, cohort, subject, decile, text, kept
    )

    select
        t.key, t.cohort, t.subject, t.text, t.n, t.total,
        t.kept as number,
        d.deciles[t.decile - 1] as low,
        d.deciles[t.decile] as high,
        coalesce(d.has_few_values, true) as has_few_values
    from tally_counts as t
    left join tally_deciles as d on t.key = d.key and t.subject = d.subject;

-- Gives key, cohort, subject, n, total and the bin. Its `kind` is one 'value', which is `high` or
-- `text`; the numbers over `low` and 'up to' or 'under' `high`; 'other'; or 'missing'.
create or replace macro _psi_counts(cohorts, observed, weighted) as table
    with count_tallies as materialized (select * from _psi_tallies(observed, weighted)),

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

-- Gives a row for each window, subject and bin that is not empty on both sides, with the shares and
-- what they add to the PSI. Each count gets 0.5 added, so that no share is 0.
create or replace macro _psi_bins(cohorts, observed, weighted) as table
    with bin_counts as materialized (
        select t.*, c.window_id, c.is_selected, c.is_reference
        from _psi_counts(cohorts, observed, weighted) as t
        inner join query_table(cohorts) as c on t.cohort = c.cohort
    ),

    bin_windows as materialized (select * from _psi_windows(cohorts)),

    bin_references as (
        select
            key, subject, kind, low, high, text,
            sum(n) as n_reference,
            fsum(total) as reference_total
        from bin_counts
        where is_reference
        group by key, subject, kind, low, high, text
    ),

    bin_sides as (
        select window_id, subject, kind, low, high, text, n, total from bin_counts
        where is_selected
        union all by name
        select w.window_id, r.* exclude (key)
        from bin_references as r
        inner join bin_windows as w on r.key = w.key
    ),

    bin_sums as (
        select
            window_id, subject, kind, low, high, text,
            coalesce(sum(n), 0)::bigint as n,
            coalesce(fsum(total), 0) as total,
            coalesce(sum(n_reference), 0)::bigint as n_reference,
            coalesce(fsum(reference_total), 0) as reference_total
        from bin_sides
        group by window_id, subject, kind, low, high, text
    ),

    bin_shares as (
        select
            b.* exclude (total, reference_total),
            w as compared,
            row_number() over (
                partition by b.window_id, b.subject
                order by
                    b.kind = 'missing' asc, b.kind = 'other' asc, b.high asc nulls last,
                    b.kind = 'value' asc, b.text asc
            ) as bin,
            count(*) over (partition by b.window_id, b.subject) as n_bins,
            (b.total * w.scale + 0.5) / (w.effective_n + n_bins / 2) as share,
            (b.reference_total * w.reference_scale + 0.5) / (w.effective_reference + n_bins / 2)
                as reference_share
        from bin_sums as b
        inner join bin_windows as w on b.window_id = w.window_id
    )

    select *, (share - reference_share) * ln(share / reference_share) as psi from bin_shares;

-- Gives a row for each window and subject, with the columns of `_psi_windows`. Where nothing has
-- moved, psi / (1/n + 1/m) is chi-square with one degree fewer than there are bins (Yurdakul).
create or replace macro _psi(cohorts, observed, weighted) as table
    with psi_sums as (
        select
            subject,
            any_value(compared) as compared,
            count(*) as n_bins,
            count_if(n = 0 or n_reference = 0)::bigint as n_empty_bins,
            -- In order, so that the last digit is the same each time.
            list_sum(list_sort(list(psi))) as psi
        from _psi_bins(cohorts, observed, weighted)
        group by window_id, subject
    )

    select
        compared.*, subject, n_bins, n_empty_bins, psi,
        chi_square_p_value(
            psi / (1 / compared.effective_n + 1 / compared.effective_reference),
            greatest(n_bins - 1, 1)
        ) as p_value
    from psi_sums;
