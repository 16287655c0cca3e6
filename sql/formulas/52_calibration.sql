-- Takes key, bin, y, score and weight, with nothing missing but perhaps the bin. Gives the sums of
-- each bin, which add up when bins are merged.
create or replace macro _bin_sums(source, weighted) as table
    select
        key, bin,
        min(score) as score_low,
        max(score) as score_high,
        count(*) as n,
        count(case when y = 1 then 1 end) as n_defaults,
        fsum(_as_pd(score)) as pds,
        case when weighted then fsum(weight) else n end as total,
        case when weighted then fsum(weight * y) else n_defaults end as weighted_defaults,
        case when weighted then fsum(weight * _as_pd(score)) else pds end as weighted_pds
    from query_table(source)
    group by key, bin;

-- Takes such sums, any number of rows for each bin. Gives one row for each.
create or replace macro _merged_bins(sums) as table
    select
        key, bin,
        min(score_low) as score_low,
        max(score_high) as score_high,
        sum(n)::bigint as n,
        sum(n_defaults)::bigint as n_defaults,
        fsum(pds) as pds,
        fsum(total) as total,
        fsum(weighted_defaults) as weighted_defaults,
        fsum(weighted_pds) as weighted_pds
    from query_table(sums)
    group by key, bin;

-- Takes the same sums. Gives the columns of _bin_figures.
create or replace macro _tested_bins(sums, correlation) as table
    with tested_bins as (select * from _merged_bins(sums)),

    -- Not a window, which hands each key's bins on apart: the tests cost much the same for one
    -- row as for a thousand.
    tested_keys as (
        select key, min(score_low) >= 0 and max(score_high) <= 1 as is_pd
        from tested_bins
        group by key
    ),

    tested_pds as (
        select b.*, k.is_pd, case when k.is_pd then b.pds / b.n end as tested_pd
        from tested_bins as b
        inner join tested_keys as k on b.key is not distinct from k.key
    ),

    tested_alone as (select *, null::double as p_correlated from tested_pds),

    tested_together as (
        select *, vasicek_p_value(tested_pd, n, n_defaults, correlation) as p_correlated
        from tested_pds
    )

    select
        key, bin, score_low, score_high, n, n_defaults,
        case when is_pd then weighted_pds / nullif(total, 0) end as mean_pd,
        weighted_defaults / nullif(total, 0) as default_rate,
        jeffreys_p_value(tested_pd, n, n_defaults) as p_value,
        p_correlated
    -- Only the step that is named gets bound, and the one-factor test takes long to bind.
    from query_table(case when correlation is null then 'tested_alone' else 'tested_together' end);

-- Takes key, bin (of any type; null is a bin too), y, score and weight. Gives key, bin, score_low,
-- score_high, n, n_defaults, mean_pd, default_rate, p_value and p_correlated. The two rates are
-- weighted; the tests count loans. Those of probabilities need all of a key's scores in [0, 1].
create or replace macro _bin_figures(source, weighted, correlation) as table
    with figures_rows as (select key, bin, y, score, weight from query_table(source)),

    figures_sums as (select * from _bin_sums('figures_rows', weighted))

    select * from _tested_bins('figures_sums', correlation);

-- Some thousand cells for probabilities. A higher score is never in a lower cell.
create or replace macro _score_cell(score) as
floor(1024 * case when score < 0 then -sqrt(-score::double) else sqrt(score::double) end);

-- The bin, from 1, of loans with this score whose middle is at `place` among `n`. A float32 of 0.03
-- is a little under 0.03, and is on that edge all the same.
create or replace macro _bin_at(score, place, n, bins, edges) as
case
    when edges is not null
        then len(list_filter(edges, lambda edge: score >= least(edge, try_cast(edge as float))))
    when bins >= 1 then floor(place * bins / n)
    else error('bins must be at least 1')
end::bigint + 1;

-- Takes key, y, score and weight, with nothing missing. Gives _bin_sums for bins of about equal
-- count, or for those between `edges`, in several rows a bin. Tied scores go together, to the bin
-- in which the middle of their group falls. Sorting all loans would take three times as long as
-- this: they are summed in narrow cells, and only the cells that a bin's edge cuts are taken apart.
create or replace macro _binned_sums(source, bins, edges, weighted) as table
    with binned_rows as not materialized (
        select key, _score_cell(score) as bin, y, score, weight from query_table(source)
    ),

    binned_places as (
        select
            *,
            sum(n) over (partition by key order by bin rows unbounded preceding) - n as earlier,
            sum(n) over whole as n_all,
            -- Among probabilities, edges at 0 and 1 only close the scale.
            case
                when min(score_low) over whole >= 0 and max(score_high) over whole <= 1
                    then list_filter(edges::double[], lambda edge: edge > 0 and edge < 1)
                else edges::double[]
            end as inner_edges
        from _bin_sums('binned_rows', weighted)
        window whole as (partition by key)
    ),

    binned_cells as materialized (
        select
            * exclude (bin),
            bin as cell,
            _bin_at(score_low, earlier + 0.5::double, n_all, bins, inner_edges) as first_bin,
            _bin_at(score_high, earlier + n - 0.5::double, n_all, bins, inner_edges) as last_bin
        from binned_places
    ),

    binned_cut_rows as (
        select r.key, r.score as bin, r.y, r.score, r.weight
        from binned_rows as r
        inner join binned_cells as c on r.key is not distinct from c.key and r.bin = c.cell
        where c.first_bin != c.last_bin
    ),

    binned_scores as (
        select
            s.* exclude (bin), c.n_all, c.inner_edges,
            c.earlier - s.n / 2 + sum(s.n) over (
                partition by s.key, c.cell order by s.bin rows unbounded preceding
            ) as middle
        from _bin_sums('binned_cut_rows', weighted) as s
        inner join binned_cells as c
            on s.key is not distinct from c.key and _score_cell(s.bin) = c.cell
    )

    select * exclude (earlier, n_all, inner_edges, cell, first_bin, last_bin), first_bin as bin
    from binned_cells
    where first_bin = last_bin
    union all by name
    select
        * exclude (n_all, inner_edges, middle),
        _bin_at(score_low, middle, n_all, bins, inner_edges) as bin
    from binned_scores;

-- Takes key, y, score and weight, with nothing missing. Gives the columns of _bin_figures. Equal
-- bins are numbered without gaps; a grade between edges keeps its number if another is empty.
-- `weighted` and `correlation` must be constants.
create or replace macro _calibration_by(source, bins, edges, weighted, correlation) as table
    with calibration_sums as (select * from _binned_sums(source, bins, edges, weighted))

    select
        * replace (case
            when edges is null then rank() over (partition by key order by bin)
            else bin
        end as bin)
    from _tested_bins('calibration_sums', correlation);

create or replace macro calibration_by(
    source, bins := 10, edges := null, correlation := null
) as table
    with calibration_rows as materialized (select * from _scored_rows(source))

    select * from _calibration_by('calibration_rows', bins, edges, false, correlation);

comment on macro table calibration_by is
'Takes key, y, score. Cuts it into bins of about equal size, or at a list of grade edges. Gives key,
bin, score_low, score_high, n, n_defaults, mean_pd, default_rate, the Jeffreys p_value and, with a
correlation, the one-factor p_correlated.';
