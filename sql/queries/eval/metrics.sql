select key.*, n, r2, ic, hit_rate, log_loss, mse
from metrics_by('eval_pairs', $is_binary)
where n >= $min_obs;
