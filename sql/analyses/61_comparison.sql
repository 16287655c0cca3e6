-- Takes the columns id_a and id_b, two run_ids. Gives one row per pair of runs, dataset and split
-- that they share, each side being a row of _judged_sets.
create or replace macro _paired_sets(pairs) as table
    with pairing_runs as (
        select unnest([id_a, id_b]) as run_id from query_table(pairs)
    ),

    pairing_sets as materialized (
        select s.*, r.protocol = 'import' as is_import
        from _judged_sets('pairing_runs') as s
        inner join _runs as r on s.run_id = r.run_id
    ),

    -- A book is known by its content, so its two names may differ.
    pairing_matches as (
        select a, b, coalesce(a.split, b.split) as split
        from query_table(pairs) as p
        inner join pairing_sets as a on p.id_a = a.run_id
        inner join pairing_sets as b on p.id_b = b.run_id
        where (a.dataset = b.dataset or a.book = b.book) and coalesce(a.split = b.split, true)
        qualify row_number() over (
            partition by a.key, b.run_id, b.split order by a.dataset != b.dataset, b.key
        ) = 1
    )

    select
        row_number() over (order by b.run_id, a.key, split)::integer as key,
        split,
        case when b.is_import and a.mode = 'refresh' then 'arrival' else a.mode end as mode_a,
        case when a.is_import and b.mode = 'refresh' then 'arrival' else b.mode end as mode_b,
        a, b
    from pairing_matches;

-- Takes those rows. Gives the comparison of each.
create or replace macro _compare_sets(paired, alpha) as table
    with compared_a as (
        select key, a.evaluation, a.split, a.n_resolved, a.is_sound, mode_a as mode
        from query_table(paired)
    ),

    compared_b as (
        select key, b.evaluation, b.split, b.n_resolved, b.is_sound, mode_b as mode
        from query_table(paired)
    ),

    compared_rows as materialized (
        select
            l.key, l.pos, l.y, l.score as score_a, r.score as score_b, 1 as weight, true as may_bet
        from _judged_scores('compared_a') as l
        inner join _judged_scores('compared_b') as r on l.key = r.key and l.pos = r.pos
    ),

    compared_figures as (
        select
            s.key,
            s.a.run_id as run_id_a,
            s.b.run_id as run_id_b,
            s.a.dataset,
            s.split,
            concat_ws(' vs ', s.mode_a, nullif(s.mode_b, s.mode_a)) as mode,
            p.n, p.n_defaults,
            _reportable(p.auc_a, p.n, p.n_defaults) as auc_a,
            _reportable(p.auc_b, p.n, p.n_defaults) as auc_b,
            _reportable(
                case when s.mode_a = 'arrival' then p.auc_a else s.a.auc_arrival end,
                p.n, p.n_defaults
            ) as auc_arrival_a,
            _reportable(
                case when s.mode_b = 'arrival' then p.auc_b else s.b.auc_arrival end,
                p.n, p.n_defaults
            ) as auc_arrival_b,
            _reportable(p.auc_diff, p.n, p.n_defaults) as auc_diff,
            _reportable(p.se, p.n, p.n_defaults) as se,
            case when s.a.may_be_pd and s.b.may_be_pd then p.log_e_a end as log_e_a,
            case when s.a.may_be_pd and s.b.may_be_pd then p.log_e_b end as log_e_b,
            row(s.a.run_id, s.b.run_id, s.split)::varchar as family
        from query_table(paired) as s
        left join _paired_by('compared_rows', false) as p on s.key = p.key
    )

    select * exclude (key, log_e_a, log_e_b, verdict), log_e_a, log_e_b, verdict
    from _with_verdicts('compared_figures', alpha)
    order by key;

create or replace macro compare(run_a, run_b, alpha := 0.05, across_settings := false) as table
-- Each step that may refuse reads a materialized one, so that no other run can set it off.
    with asked_ids as materialized (
        select find_run(run_a) as id_a, find_run(run_b) as id_b
    ),

    asked_sets as materialized (
        select * from _paired_sets('asked_ids')
    ),

    asked_facts as materialized (
        select
            l.setting as setting_a,
            r.setting as setting_b,
            'import' in (l.protocol, r.protocol) as has_import,
            (select count(*) from asked_sets) as n_shared,
            (select min(a.dataset) filter (where a.book != b.book) from asked_sets)
                as clash
        from asked_ids as i
        inner join runs as l on i.id_a = l.run_id
        inner join runs as r on i.id_b = r.run_id
    ),

    asked_checked as materialized (
        select
            case
                when n_shared = 0 then error('the runs have no finished dataset in common')
                when clash is not null
                    then error('the runs had different data under the name ' || clash)
                when setting_a = setting_b or has_import or across_settings then true
                else error(
                    format(
                        'the runs have different settings: {} against {}. If that is the point, '
                        || 'set across_settings',
                        setting_a, setting_b
                    )
                )
            end as is_comparable
        from asked_facts
    )

    select * from _compare_sets('asked_sets', alpha)
    union all by name
    -- No row, but unlike a filter on the result it refuses even when that is empty.
    select null::varchar as dataset from asked_checked
    where not is_comparable;

comment on macro table compare is
'Paired tests of two runs on the rows that both scored, one row per dataset and split. Their
settings may differ only with across_settings := true. See compare_by.';
