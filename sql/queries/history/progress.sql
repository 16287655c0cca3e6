select
    e.dataset,
    bool_or(x.evaluation is not null) as is_finished,
    coalesce(list(f.refit) filter (where f.refit is not null), []) as refits,
    max(f.refit) filter (where f.error is null) as last_good_refit
from _evaluations as e
left join _results as x on e.evaluation = x.evaluation
left join _refits as f on e.evaluation = f.evaluation
where e.run_id = $run_id and e.error is null
group by e.dataset;
