with chosen as (
    select run_id from {{ ref('stg_runs') }}
    where {{ is_being_built() }}
)

select * from calibration_runs('chosen', bins := {{ var('bins') }})
