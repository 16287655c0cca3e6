-- The chosen runs, or all, ranked among themselves: a run is repeated only if its repeat is here
-- too. The cohort with the most ranked runs comes first.
with chosen as (
    select
        r.*,
        l.cohort, l.auc, l.auc_low, l.auc_high, l.auc_arrival, l.n_datasets, l.n_scored,
        l.is_benchmark, l.is_synthetic, l.row_independent,
        l.is_repeated and coalesce(
            r.run_id < max(r.run_id) filter (where l.auc is not null)
                over (partition by l.cohort, r.model, r.model_fingerprint),
            false
        ) as is_repeated
    from runs as r
    inner join leaderboard as l on r.run_id = l.run_id
    where coalesce(list_contains($run_ids::varchar[], r.run_id), true)
),

side_by_side as (select run_id, 0 as cohort, model, params from chosen),

ranked as (
    select
        c.*, d.differing_params,
        case
            when c.auc is not null and not c.is_repeated then rank() over (
                partition by c.cohort, c.is_repeated order by c.auc desc nulls last
            )
        end as rank
    from chosen as c
    left join _differing_params('side_by_side') as d on c.run_id = d.run_id
)

select * from ranked
order by
    count(rank) over (partition by cohort) desc,
    bool_or(protocol = 'stream') over (partition by cohort) desc,
    max(run_id) over (partition by cohort) desc,
    rank asc nulls last,
    run_id desc;
