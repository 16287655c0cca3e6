{{ config(materialized='incremental', incremental_strategy='append', full_refresh=false) }}

-- Each mart writes its own rows here, in the transaction that builds it.
select null::varchar as mart, null::varchar as run_id, null::varchar as revision
where false
