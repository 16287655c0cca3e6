insert into _runs by name
select $run_id as run_id, 'running' as status, * from incoming;
