with pairs as (
    select key, y, pred from _slot_rows($source, $n_slots)
)

select key.*, n, r2, ic, hit_rate, log_loss, mse
from metrics_by('pairs', $binary)
where n >= $min_obs;
