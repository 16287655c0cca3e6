select run_id from _runs
where status = 'running';
