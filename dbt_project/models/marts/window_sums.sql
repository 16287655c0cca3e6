with windowed as (
    select
        struct_pack(
            run_id, model, dataset, split,
            window_start := window_start(pos, {{ var('window_size') }})
        ) as key,
        y, score as pred
    from {{ being_built(ref('stg_scores')) }}
    where is_pd
)

select key.*, * exclude (key) from sums_by('windowed', is_binary := true)
