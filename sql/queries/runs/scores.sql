select pos, refit, score, known_from is null as is_original from _committed
where evaluation = (
    select e.evaluation from _evaluations as e
    where e.run_id = $run_id and e.dataset = $dataset
);
