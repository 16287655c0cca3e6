-- Two runs on the loans that both have scored.

-- Imported scores were given on arrival, so they are set against the other run's arrival scores.
create or replace macro _as_side(own, new_key, new_whole_key, shared_split, has_import) as
struct_update(
    own,
    key := new_key,
    whole_key := new_whole_key,
    split := shared_split,
    mode := case when has_import and own['mode'] = 'refresh' then 'arrival' else own['mode'] end
);

-- Takes id_a and id_b, two run_ids. Gives the sets of `a` that `b` shares, under new keys, each
-- with the matching set as the struct `b`.
create or replace macro _paired_sets(pairs, "by", period, as_of, horizon, weighted, mode) as table
    with pairing_runs as (
        select unnest([id_a, id_b]) as run_id from query_table(pairs)
    ),

    pairing_sets as materialized (
        select * from _judged_sets('pairing_runs', "by", period, as_of, horizon, weighted, mode)
    ),

    -- A book is known by its content, so its two names may differ.
    pairing_matches as (
        select
            a, b,
            coalesce(a.split, b.split) as split,
            'import' in (a.protocol, b.protocol) as has_import
        from query_table(pairs) as p
        inner join pairing_sets as a on p.id_a = a.run_id
        inner join pairing_sets as b on p.id_b = b.run_id
        where
            (a.dataset = b.dataset or a.data_key = b.data_key)
            and coalesce(a.split = b.split, true)
            and a.by_values is not distinct from b.by_values
        qualify row_number() over (
            partition by a.key, b.run_id, b.split order by a.dataset != b.dataset, b.key
        ) = 1
    ),

    pairing_keys as (
        select
            *,
            row_number() over (order by b.run_id, a.place, split, a.key) as new_key,
            count(*) over (order by b.run_id, a.place, split) as new_whole_key
        from pairing_matches
    ),

    pairing_sides as (
        select
            _as_side(a, new_key, new_whole_key, split, has_import) as a,
            _as_side(b, new_key, new_whole_key, split, has_import) as b
        from pairing_keys
    )

    -- A loan counts only if it does for both, so the pair takes the stricter of each term.
    select
        a.* replace (
            greatest(a.wait, b.wait) as wait,
            least(a.clock, b.clock) as clock,
            least(a.resolved_before, b.resolved_before) as resolved_before,
            greatest(a.period_start, b.period_start) as period_start,
            least(a.coverage, b.coverage) as coverage,
            greatest(a.backtest, b.backtest) as backtest
        ),
        b,
        a.may_be_pd and b.may_be_pd as are_both_pds
    from pairing_sides;

-- Takes paired sets, and their judged rows. Gives those that `b` has scored too, with score_a and
-- score_b.
create or replace macro _with_other_score(paired, judged) as table
    with other_wholes as (
        select b.* from query_table(paired)
        where segment is null
    )

    select l.* exclude (score), l.score as score_a, r.score as score_b
    from query_table(judged) as l
    inner join _counting_scores('other_wholes') as r
        on _slot(l.whole_key, l.pos) = _slot(r.whole_key, r.pos);

create or replace macro _paired_rows(paired, "by") as table
    with own_rows as (
        select * from _judged_rows(paired, "by")
        where is_judged
    )

    select * from _with_other_score(paired, 'own_rows');

-- As `_headed`, for paired sets.
create or replace macro _headed_pair(paired, figures, "by") as table
    with pair_figures as (
        select f.*, s.b.run_id as run_id_b, s.b.mode as mode_b
        from query_table(figures) as f
        inner join query_table(paired) as s on f.key = s.key
    )

    select
        h.key,
        h.run_id as run_id_a,
        h.run_id_b,
        h.* exclude (key, run_id, run_id_b, model, mode_b) replace (
            concat_ws(' vs ', h.mode, nullif(h.mode_b, h.mode)) as mode
        )
    from _headed(paired, 'pair_figures', "by") as h;

-- The paired sets of two runs that a user named, unless they cannot be compared.
create or replace macro _asked_pair(
    run_a, run_b, across_settings, "by", period, as_of, horizon, weighted, mode
) as table
    with asked_ids as materialized (
        select find_run(run_a, as_of := as_of) as id_a, find_run(run_b, as_of := as_of) as id_b
    ),

    asked_sets as materialized (
        select * from _paired_sets('asked_ids', "by", period, as_of, horizon, weighted, mode)
    ),

    asked_facts as materialized (
        select
            l.setting as setting_a,
            r.setting as setting_b,
            'import' in (l.protocol, r.protocol) as has_import,
            (select count(*) from asked_sets) as n_shared,
            (select min(dataset) filter (where data_key != b.data_key) from asked_sets) as clash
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
                        || 'set the option across_settings',
                        setting_a, setting_b
                    )
                )
            end as is_comparable
        from asked_facts
    )

    select * from asked_sets
    union all by name
    -- No row, but unlike a filter on the result it refuses even when that is empty.
    select null::varchar as dataset from asked_checked
    where not is_comparable;
