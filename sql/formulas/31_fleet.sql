create or replace macro _benchmark_size() as 19;

-- The fleet summary per key, of the columns of `run_results` and key, n_datasets, is_finished.
create or replace macro _fleet_by(source) as table
    with fleet_totals as (
        select
            key,
            any_value(n_datasets) as n_datasets,
            bool_and(is_finished) as is_finished,
            count(*) filter (where status = 'scored') as n_scored,
            avg(auc order by dataset) as auc,
            case when count(auc_arrival) = count(*) then avg(auc_arrival order by dataset) end
                as auc_arrival,
            case when count(auc_final) = count(*) then avg(auc_final order by dataset) end
                as auc_final,
            _se_of_mean(auc_se) as auc_se,
            coalesce(sum(n_failures), 0)::bigint as n_failures,
            coalesce(list(dataset order by dataset) filter (where status != 'scored'), [])
                as failed_datasets,
            bool_and(row_independent) as row_independent,
            -- Refresh mode hands a model all later rows by definition, so using them is no leak.
            bool_or(row_independent is false and mode = 'arrival') as looked_ahead,
            count(*) filter (
                where kind = 'benchmark' and max_lag_frac is null and (
                    (mode, lag, k_refit, min_defaults) = ('refresh', 1000, 10, 3) and max_n = 20000
                    or (train_frac, n_seeds) = (0.7::double, 5) and max_n is null
                )
            ) as n_at_reference
        from query_table(source)
        group by key
    ),

    fleet_checked as (
        select
            *,
            is_finished and n_scored = n_datasets as complete,
            is_finished and n_scored = n_datasets and looked_ahead is not true as has_means
        from fleet_totals
    )

    select
        key, n_datasets, n_scored,
        n_scored / n_datasets as coverage,
        complete,
        case when has_means then auc end as auc_mean,
        case when has_means then auc_se end as auc_mean_se,
        case when has_means then gini(auc) end as gini_mean,
        case when has_means then auc_arrival end as auc_arrival_mean,
        case when has_means then auc_final end as auc_final_mean,
        auc as auc_mean_scored_only,
        n_failures, failed_datasets, row_independent,
        has_means and n_datasets = _benchmark_size() and n_at_reference = n_datasets as is_benchmark
    from fleet_checked;
