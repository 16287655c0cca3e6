-- The first release did not note the names that it defined. They were these.
create table if not exists _defined_names as
select 'view ' || name as entry
from
    unnest([
        '_dated_scores',
        '_run_datasets',
        '_scores',
        '_sound_scores',
        'arrival_scores',
        'auc_by_budget',
        'auc_curve', 'committed', 'failures', 'fleet_results', 'leaderboard', 'leakage_audit',
        'outcomes', 'predictions', 'refits', 'run_results', 'runs'
    ]) as names (name)
union all
select 'macro ' || name as entry
from unnest([
    '_as_interval', '_as_pd', '_as_prediction', '_auc_from_pairs', '_benchmark_size',
    '_beta_lower_tail', '_brier_bet', '_checked_label', '_checked_weight', '_clipped_probability',
    '_clock', '_compare_sets', '_delong_se', '_fleet_by', '_floor_to_multiple', '_halves',
    '_is_fragile', '_is_hit', '_is_measurable', '_is_scored', '_is_signed', '_judged_scores',
    '_judged_sets', '_key_ids', '_measurable_rows', '_mid_rank', '_paired_by', '_paired_sets',
    '_pd_rows', '_placed_halves', '_protocol_aucs', '_ranking_by', '_replay_settings',
    '_reportable', '_se_of_mean', '_seqtest_gain', '_seqtest_sign', '_stability_of', '_status',
    '_stirling_rest', '_sums_and_loss_by', '_variance_of_mean', '_variation', '_with_verdicts',
    'auc_by', 'auc_from_ranks', 'auc_high', 'auc_low', 'auc_se_by', 'beta_cdf', 'brier_bets',
    'calibration', 'calibration_by', 'calibration_runs', 'compare', 'compare_by', 'critical_z',
    'cumulative_auc', 'find_run', 'from_sums', 'gini', 'jeffreys_p_value', 'log_loss', 'merge_sums',
    'metrics_by', 'normal_p_value', 'replay', 'score_levels', 'seqtest', 'seqtest_by',
    'squared_error', 'stability', 'stability_by', 'stability_runs', 'sums_by', 'validate',
    'validate_by', 'validate_runs', 'weighted_auc_by', 'weighted_score_levels', 'weighted_sums_by',
    'window_start'
]) as names (name);
