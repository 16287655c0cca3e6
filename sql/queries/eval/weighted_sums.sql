select key.*, * exclude (key) from weighted_sums_by('eval_pairs', $is_binary);
