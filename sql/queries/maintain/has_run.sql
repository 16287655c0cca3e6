select 1 from _runs
where run_id = $run_id;
