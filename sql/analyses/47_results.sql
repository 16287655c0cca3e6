-- Takes the column evaluation. Gives the rows of `_results`. A stream or an import has one key; an
-- i.i.d. run has one for each split, and needs an AUC on each.
create or replace macro _results_of(evaluations) as table
    with result_sets as materialized (
        select
            e.*,
            e.evaluation as whole_key,
            e.run_mode = 'refresh' as is_refresh,
            e.lag_effective > 0 as has_tail
        from _evaluated_now as e
        where e.evaluation in (select c.evaluation from query_table(evaluations) as c)
    ),

    result_known as (select * from _known_scores('result_sets')),

    result_scores as materialized (
        select
            evaluation, pos, y, score, counts, on_arrival, is_judged, is_refresh, has_tail,
            (evaluation::bigint << 20) + case when protocol = 'iid' then refit else 0 end as key
        from _with_loans('result_known', 'result_sets')
    ),

    result_calls as (
        select
            s.evaluation,
            count(f.refit) as n_calls,
            count(f.error) as n_failures,
            bool_and(f.row_independent) as row_independent
        from result_sets as s
        left join _refits as f on s.evaluation = f.evaluation
        group by s.evaluation
    ),

    result_figures as (
        select
            key >> 20 as evaluation,
            sum(n_scored) as n_scored,
            case when count(auc) = count(*) then avg(auc order by key) end as auc,
            case when count(auc) = count(*) then stddev_pop(auc order by key) end as auc_std,
            list(auc order by key) as split_aucs,
            any_value(auc_se) as auc_se,
            any_value(auc_arrival) as auc_arrival,
            any_value(auc_final) as auc_final
        from _protocol_aucs('result_scores')
        group by key >> 20
    ),

    result_loans as (
        select evaluation, concat_ws(' ', count(*), sum(pos)) as judged_loans from result_scores
        where counts and is_judged
        group by evaluation
    )

    select
        s.evaluation, c.n_calls, c.n_failures, c.row_independent,
        coalesce(f.n_scored, 0) as n_scored,
        _status(s.error, c.n_failures, f.auc) as status,
        sound.auc,
        case when s.protocol != 'iid' then sound.auc_se end as auc_se,
        case
            when s.protocol != 'iid' and not (s.is_refresh and c.row_independent is false)
                then sound.auc_arrival
        end as auc_arrival,
        case when s.protocol != 'iid' and s.own_horizon is null then sound.auc_final end
            as auc_final,
        case when s.protocol = 'iid' then sound.auc_std end as auc_std,
        case when s.protocol = 'iid' then sound.split_aucs end as split_aucs,
        -- Elsewhere, the data and the settings already say which loans are judged.
        case when s.is_stored or s.is_partial or s.trained_until is not null then l.judged_loans end
            as judged_loans
    from result_sets as s
    inner join result_calls as c on s.evaluation = c.evaluation
    left join result_figures as f on s.evaluation = f.evaluation
    left join result_figures as sound on s.evaluation = sound.evaluation and c.n_failures = 0
    left join result_loans as l on s.evaluation = l.evaluation
    -- Should a batch have been lost, no result is better than one from some of the refits.
    where c.n_calls = s.n_refits or c.n_failures > 0;
