select refit, refit_date, train_n, train_defaults from refits
where run_id = $run_id and dataset = $dataset
order by refit;
