with chosen as (
    select run_id from {{ being_built(ref('stg_runs')) }}
)

select * from calibration_runs('chosen', bins := {{ var('bins') }})
