-- One run's resolved rows, with its scores as the struct of a model bank. A dataset with a failed
-- call is left out: a model could otherwise skip the hard rows by raising.
select {columns}, _as_prediction(score, y) as {name}
from committed
where
    run_id = list_extract(getvariable('run_ids'), {place})
    and resolved
    and dataset in (
        select x.dataset from run_results as x
        where x.run_id = list_extract(getvariable('run_ids'), {place}) and x.n_failures = 0
    );
