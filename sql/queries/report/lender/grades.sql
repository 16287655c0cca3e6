-- Each grade gets the light that `monitor` gives a period's calibration.
with chosen as (select unnest($run_ids) as run_id),

findings as (
    select
        *,
        'calibration' as check_name,
        _rate_ratio(default_rate, mean_pd) as value,
        _why_unlit(true, false, n, n, p_value is not null) as note
    from calibration_runs('chosen', grades := $grades, as_of := $as_of::date, mode := 'arrival')
)

select * from _lit('findings', null)
order by run_id, bin;
