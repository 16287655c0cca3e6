with chosen as (
    select run_id from {{ being_built(ref('stg_runs')) }}
)

select * from validate_runs('chosen')
