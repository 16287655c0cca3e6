select unnest(x.split_aucs) as auc
from _evaluations as e
inner join _results as x on e.evaluation = x.evaluation
where e.run_id = $run_id;
