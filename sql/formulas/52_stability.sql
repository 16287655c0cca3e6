create or replace macro stability_by(source, alpha := 0.05) as table
    with stability_rows as materialized (
        select key, window_start, y, score, pd from _pd_rows(source)
        where window_start is not null
    ),

    stability_windows as materialized (
        select
            key, window_start,
            row_number() over ()::integer as id,
            window_start = min(window_start) over (partition by key) as is_first,
            avg(y) as default_rate,
            case
                when bool_and(count(pd) = count(*)) over (partition by key) then favg(pd)
            end as mean_pd
        from stability_rows
        group by key, window_start
    ),

    stability_scores as materialized (
        select w.id as key, r.y, r.score
        from stability_rows as r
        inner join stability_windows as w
            on r.key is not distinct from w.key and r.window_start = w.window_start
    ),

    -- Each decile is a score of the first window, and closes its bin. Tied deciles make one edge.
    stability_deciles as (
        select
            key as id,
            list_distinct(quantile_disc(score, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]))
                as edges
        from stability_scores
        where
            key in (
                select w.id from stability_windows as w
                where w.is_first
            )
        group by key
    ),

    stability_edges as materialized (
        select w.id, f.id as first_id, d.edges
        from stability_windows as w
        inner join stability_windows as f on w.key is not distinct from f.key
        inner join stability_deciles as d on f.id = d.id
    ),

    stability_counts as (
        select e.id, len(list_filter(e.edges, lambda edge: edge < s.score)) as bin, count(*) as n
        from stability_scores as s
        inner join stability_edges as e on s.key = e.id
        group by e.id, bin
    ),

    stability_bins as (
        select id, first_id, unnest(range(len(edges) + 1)) as bin from stability_edges
    ),

    stability_shares as materialized (
        select
            b.*,
            c.n is null as is_empty,
            coalesce(c.n, 0)::double + 0.5 as padded,
            padded / sum(padded) over (partition by b.id) as share
        from stability_bins as b
        left join stability_counts as c on b.id = c.id and b.bin = c.bin
    ),

    stability_psi as (
        select
            s.id,
            sum((s.share - f.share) * ln(s.share / f.share)) as psi,
            count_if(s.is_empty or f.is_empty)::bigint as n_empty_bins
        from stability_shares as s
        inner join stability_shares as f on s.first_id = f.id and s.bin = f.bin
        group by s.id
    )

    select
        w.key, w.window_start, r.* exclude (key),
        auc_low(r.auc, r.auc_se, z := critical_z(alpha)) as auc_low,
        auc_high(r.auc, r.auc_se, z := critical_z(alpha)) as auc_high,
        w.default_rate, w.mean_pd, p.psi, p.n_empty_bins
    from stability_windows as w
    inner join auc_se_by('stability_scores') as r on w.id = r.key
    inner join stability_psi as p on w.id = p.id;

comment on macro table stability_by is
'Takes key, window_start, y, score. Gives key, window_start, n, n_defaults, auc, auc_se, auc_low,
auc_high, default_rate, mean_pd, psi (against the deciles of the first window), n_empty_bins.';
