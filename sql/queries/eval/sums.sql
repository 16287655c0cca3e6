select key.*, * exclude (key) from sums_by('eval_pairs', $is_binary);
