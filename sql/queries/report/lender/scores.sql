with chosen as (select unnest($run_ids) as run_id)

select * from validate_runs('chosen', as_of := $as_of::date, mode := 'arrival');
