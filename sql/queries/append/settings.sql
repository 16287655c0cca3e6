insert into _settings by name
select $run_id as run_id, * from incoming;
