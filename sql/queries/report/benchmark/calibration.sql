with chosen as (select unnest($run_ids) as run_id)

select * from calibration_runs('chosen')
where coalesce(split, 0) = 0;
