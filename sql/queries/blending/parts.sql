-- Each of the runs on each dataset that all of them have, under the first run's name for it. A book
-- is known by its content, so the names may differ.
with evaluated as (
    select
        e.*, x.n_failures, x.row_independent,
        _data_key(e.is_stored, e.book, e.fingerprint) as data_key,
        list_position($run_ids, e.run_id) as parent
    from _evaluated_now as e
    inner join _results as x on e.evaluation = x.evaluation
    where list_contains($run_ids, e.run_id) and e.book is not null
),

matched as (
    select p.* replace (f.dataset as dataset, f.dataset_place as dataset_place)
    from evaluated as f
    inner join evaluated as p on f.data_key = p.data_key
    where f.parent = 1
    qualify
        row_number() over (
            partition by f.dataset, p.parent order by p.dataset != f.dataset, p.evaluation
        ) = 1
),

ranges as (
    select evaluation, min(score) as lowest, max(score) as highest from _committed
    where evaluation in (select m.evaluation from matched as m)
    group by evaluation
)

select
    m.dataset, m.kind, m.model, m.evaluation, m.n_failures, m.row_independent, r.lowest, r.highest
from matched as m
left join ranges as r on m.evaluation = r.evaluation
qualify count(*) over (partition by m.dataset) = len($run_ids)
order by m.dataset_place, m.parent;
