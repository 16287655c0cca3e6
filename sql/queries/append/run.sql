insert into _runs by name
select
    $run_id as run_id, $model as model, $protocol as protocol, 'running' as status,
    $started_at::timestamp as started_at, $mode as mode, $lag as lag, $calendar_lag as calendar_lag,
    $k_refit as k_refit, $min_defaults as min_defaults, $max_lag_frac as max_lag_frac,
    $train_frac as train_frac, $n_seeds as n_seeds, $max_n as max_n, $keep as keep,
    $on_error as on_error, $frame as frame, $score_kind as score_kind, $datasets as datasets,
    $fleet_size as fleet_size, $model_fingerprint as model_fingerprint, $versions as versions;
