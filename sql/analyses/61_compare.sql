-- A side's AUC on arrival: the one compared, or else the stored one, which knows no selection.
create or replace macro _on_arrival(side, auc) as
case when side['mode'] = 'arrival' then auc when side['is_unselected'] then side['auc_arrival'] end;

-- Takes paired sets. Gives the comparison of each.
create or replace macro _compare_sets(paired, alpha, "by", weighted) as table
    with compared_labels as (select * from _judged_labels(paired, "by")),

    -- The bet needs each outcome before the next forecast, or loans that are independent. A real
    -- book with dates has neither: its outcomes come late, and share the same good and bad months.
    compared_rows as materialized (
        select
            key, pos, y, score_a, score_b, weight,
            are_both_pds and not (kind = 'own' and is_dated) as may_bet
        from _with_other_score(paired, 'compared_labels')
    ),

    compared_figures as (
        select
            s.key,
            p.n, p.n_defaults, p.effective_defaults,
            _reportable(p.auc_a, p.n, p.n_defaults) as auc_a,
            _reportable(p.auc_b, p.n, p.n_defaults) as auc_b,
            _reportable(_on_arrival(s, p.auc_a), p.n, p.n_defaults) as auc_arrival_a,
            _reportable(_on_arrival(s.b, p.auc_b), p.n, p.n_defaults) as auc_arrival_b,
            _reportable(p.auc_diff, p.n, p.n_defaults) as auc_diff,
            _reportable(p.se, p.n, p.n_defaults) as se,
            p.log_e_a, p.log_e_b,
            row(s.run_id, s.b.run_id, s.split)::varchar as family
        from query_table(paired) as s
        left join _paired_by('compared_rows', weighted) as p on s.key = p.key
        qualify _has_a_row(p.n, count(p.n) over (partition by s.whole_key), s.segment)
    ),

    compared_verdicts as (
        select * exclude (log_e_a, log_e_b, verdict), log_e_a, log_e_b, verdict
        from _with_verdicts('compared_figures', alpha)
    )

    select * exclude (key) from _headed_pair(paired, 'compared_verdicts', "by")
    order by key;

create or replace macro compare(
    run_a, run_b, alpha := 0.05, across_settings := false,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with compared_sets as materialized (
        select * from _asked_pair(
            run_a, run_b, across_settings, "by", period, as_of, horizon, weighted, mode
        )
    )

    select * from _compare_sets('compared_sets', alpha, "by", weighted);

comment on macro table compare is
'Paired tests of two runs on the rows that both scored, one row per dataset, split and segment.
Their settings may differ only with across_settings := true. See compare_by.';
