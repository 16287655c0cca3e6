-- One run's resolved rows, with its scores as the struct of a model bank.
select {columns}, _as_prediction(score, y) as {name}
from committed
where run_id = list_extract(getvariable('run_ids'), {place}) and resolved;
