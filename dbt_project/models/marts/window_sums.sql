with windowed as (
    select
        struct_pack(
            run_id, model, dataset, split,
            window_start := window_start(pos, {{ var('window_size') }})
        ) as key,
        y, score as pred
    from {{ ref('stg_scores') }}
    where is_pd and {{ is_being_built() }}
)

select key.*, * exclude (key) from sums_by('windowed', is_binary := true)
