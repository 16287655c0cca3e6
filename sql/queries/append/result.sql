-- A stream or an import has one key; an i.i.d. run has one per split, and needs an AUC on each.
insert into _results by name
with this as (
    select e.*, r.protocol, r.mode, b.n_rows, b.horizon
    from _evaluations as e
    inner join _runs as r on e.run_id = r.run_id
    left join _books as b on e.book = b.book
    where e.evaluation = $evaluation
),

scores as materialized (
    select
        c.y, c.score, c.counts, c.on_arrival,
        case when t.protocol = 'iid' then c.refit else 0 end as key,
        c.pos < t.n_resolved as resolved,
        t.mode = 'refresh' as is_refresh,
        t.n_resolved < t.n_rows and t.horizon is null as has_tail
    from _committed as c
    cross join this as t
    where c.evaluation = $evaluation
),

calls as (
    select
        count(*) as n_calls,
        count(error) as n_failures,
        bool_and(row_independent) as row_independent
    from _refits
    where evaluation = $evaluation
),

figures as (
    select
        coalesce(sum(n_scored), 0) as n_scored,
        case when count(auc) = count(*) then avg(auc order by key) end as auc,
        case when count(auc) = count(*) then stddev_pop(auc order by key) end as auc_std,
        list(auc order by key) as split_aucs,
        any_value(auc_se) as auc_se,
        any_value(auc_arrival) as auc_arrival,
        any_value(auc_final) as auc_final
    from _protocol_aucs(scores)
)

select
    t.evaluation, c.n_calls, c.n_failures, c.row_independent, f.n_scored,
    _status(t.error, c.n_failures, f.auc) as status,
    case when c.n_failures = 0 then f.auc end as auc,
    case when c.n_failures = 0 and t.protocol != 'iid' then f.auc_se end as auc_se,
    case when c.n_failures = 0 and t.protocol != 'iid' then f.auc_arrival end as auc_arrival,
    case when c.n_failures = 0 and t.protocol != 'iid' and t.horizon is null then f.auc_final end
        as auc_final,
    case when c.n_failures = 0 and t.protocol = 'iid' then f.auc_std end as auc_std,
    case when c.n_failures = 0 and t.protocol = 'iid' then f.split_aucs end as split_aucs
from this as t
cross join calls as c
cross join figures as f
-- Should a batch have been lost, no result is better than one from some of the refits.
where c.n_calls = t.n_refits or c.n_failures > 0;
