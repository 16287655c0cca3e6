update _runs set parents = $parents
where run_id = $run_id;

-- The parents' one setting, if they have one, is the blend's too.
delete from _settings
where run_id = $run_id and $setting_of is not null;

insert into _settings
select * replace ($run_id as run_id) from _settings
where run_id = $setting_of;
