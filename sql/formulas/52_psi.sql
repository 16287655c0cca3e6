-- The population stability index of each window against a reference.

-- Gives one row for each window that has selected loans: the sizes of both sides, and whether they
-- share loans. With weights a side counts as the number of equal loans that would be as exact.
-- A model has outgrown the default reference once it trains on twice the loans that it did there.
create or replace macro _psi_windows(cohorts) as table
    with psi_references as (
        select
            key,
            sum(n)::bigint as n,
            min(train_n) filter (where in_reference is null) as train_n,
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
        coalesce(2 * r.train_n < min(c.train_n), false) as has_outgrown_reference,
        r.n as n_reference,
        r.scale as reference_scale,
        r.total * r.scale as effective_reference
    from query_table(cohorts) as c
    left join psi_references as r on c.key = r.key
    where c.is_selected
    group by c.key, c.window_id, c.window_start, r.n, r.train_n, r.total, r.scale;

-- Gives a row for each window, subject and bin that is not empty on both sides, with the shares and
-- what they add to the PSI. Each count gets 0.5 added, so that no share is 0.
create or replace macro _psi_bins(cohorts, tallies) as table
    with bin_counts as materialized (
        select t.*, c.window_id, c.is_selected, c.is_reference
        from _psi_counts(cohorts, tallies) as t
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

-- Takes those bins. Gives a row for each window and subject, with the columns of `_psi_windows`.
-- In a steady book, psi / (1/n + 1/m) is chi-square, of one degree fewer than there are bins.
create or replace macro _psi(bins) as table
    with psi_sums as (
        select
            subject,
            any_value(compared) as compared,
            count(*) as n_bins,
            count_if(n = 0 or n_reference = 0)::bigint as n_empty_bins,
            -- In order, so that the last digit is the same each time.
            list_sum(list_sort(list(psi))) as psi
        from query_table(bins)
        group by window_id, subject
    )

    select
        compared.*, subject, n_bins, n_empty_bins, psi,
        chi_square_p_value(
            psi / (1 / compared.effective_n + 1 / compared.effective_reference),
            greatest(n_bins - 1, 1)
        ) as p_value
    from psi_sums;
