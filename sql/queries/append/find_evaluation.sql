select evaluation from _evaluations
where run_id = $run_id and dataset = $dataset;
