-- A stored book numbers its loans as they were loaded, so there the dates give the order.
create or replace view auc_curve as
with streams as (
    select
        struct_pack(run_id, dataset) as key,
        struct_pack(moment := case when is_stored then time end, place := pos) as pos,
        y, score
    from _sound_scores
    where split is null and train_n is not null and y is not null
),

so_far as (
    select
        key.run_id, key.dataset, n,
        coalesce(epoch_us(pos.moment), pos.place + 1) as reach,
        _reportable(auc, n, n_defaults) as cum_auc
    from cumulative_auc(streams)
),

trained as (
    select
        e.run_id, e.dataset, f.refit, f.train_n,
        case when e.known_from is null then f.train_stop else epoch_us(f.train_until) end as reach
    from _evaluations as e
    inner join _refits as f on e.evaluation = f.evaluation
)

select
    f.run_id, f.dataset, f.refit, f.train_n,
    max(c.n) as n,
    arg_max_null(c.cum_auc, c.n) as cum_auc
from trained as f
left join so_far as c on f.run_id = c.run_id and f.dataset = c.dataset and f.reach = c.reach
group by f.run_id, f.dataset, f.refit, f.train_n;

-- Ranked here, on plain columns: through the struct key of auc_by, a filter on the run would not
-- reach the scan.
create or replace view auc_by_budget as
with binned as (
    select
        run_id, dataset, split, y, score,
        case
            when train_n >= 10000 then 10000
            when train_n >= 3000 then 3000
            when train_n >= 1000 then 1000
            when train_n >= 300 then 300
            when train_n >= 100 then 100
            else 0
        end as budget
    from _sound_scores
    where y is not null and train_n is not null
),

ranked as (
    select *, _mid_rank(rank() over scores, count(*) over scores) as mid_rank
    from binned
    window scores as (partition by run_id, dataset, split, budget order by score)
)

select
    run_id, dataset, split, budget,
    count(*) as n,
    sum(y)::bigint as n_defaults,
    _reportable(auc_from_ranks(sum(y * mid_rank), n_defaults, n - n_defaults), n, n_defaults) as auc
from ranked
group by run_id, dataset, split, budget;
