insert into _runs by name
select
    $run_id, $model, $protocol, 'running' as status,
    $started_at::timestamp as started_at, $mode, $lag, $calendar_lag,
    $k_refit, $min_defaults, $max_lag_frac,
    $train_frac, $n_seeds, $max_n, $keep,
    $on_error, $frame, $score_kind, $datasets,
    $fleet_size, $model_fingerprint, $versions;
