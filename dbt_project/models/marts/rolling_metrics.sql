with windowed as (
    select
        {{ window_key() }} as key,
        time, y, score,
        if(is_pd, score, null) as pred
    from {{ being_built(ref('stg_scores')) }}
),

dates as (
    select key, min(time) as first_time, max(time) as last_time
    from windowed
    group by key
)

select
    a.key.run_id, a.key.model, a.key.dataset, a.key.split, a.key.window_start,
    d.first_time, d.last_time, a.n, a.n_defaults, a.auc,
    gini(a.auc) as gini,
    m.r2, m.ic, m.hit_rate, m.log_loss, m.mse
from auc_by('windowed') as a
inner join dates as d on a.key is not distinct from d.key
left join metrics_by('windowed', is_binary := true) as m on a.key is not distinct from m.key
where a.n >= {{ var('min_obs') }}
