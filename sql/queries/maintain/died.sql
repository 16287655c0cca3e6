update _runs set status = 'interrupted'
where run_id = $run_id and status = 'running';
