update _runs set status = $status, ended_at = $ended_at::timestamp
where run_id = $run_id and status != 'finished';
