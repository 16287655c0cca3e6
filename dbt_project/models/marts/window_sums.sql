with windowed as (
    select
        {{ window_key() }} as key,
        y, score as pred
    from {{ being_built(ref('stg_scores')) }}
    where is_pd
)

select key.*, * exclude (key) from sums_by('windowed', is_binary := true)
