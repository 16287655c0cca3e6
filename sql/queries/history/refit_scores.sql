select pos, score from predictions
where run_id = $run_id and dataset = $dataset and refit = $refit;
