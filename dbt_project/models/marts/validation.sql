with chosen as (
    select run_id from {{ ref('stg_runs') }}
    where {{ is_being_built() }}
)

select * from validate_runs('chosen')
