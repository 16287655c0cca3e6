-- Each leader against the other ranked runs of its cohort, and against scores imported for the
-- same books. A row with no dataset is the mean over them.
with entries as materialized (
    select run_id, cohort, protocol from leaderboard
    where list_contains($run_ids, run_id)
),

pairs as materialized (
    select l.run_id as id_a, r.run_id as id_b
    from entries as l
    inner join entries as r
        on l.cohort = r.cohort or (r.protocol = 'import' and l.protocol != 'import')
    where list_contains($leaders, l.run_id) and l.run_id != r.run_id
),

shared as materialized (
    select * from _paired_sets('pairs', null, null, null, null, false, null)
    where data_key = b.data_key
),

by_dataset as materialized (
    select *, row_number() over () as place from _compare_sets('shared', 0.05, null, false)
),

means as (
    select
        run_id_a, run_id_b,
        struct_pack(run_id_a, run_id_b) as family,
        any_value(mode) as mode,
        if(count(split) = 0, sum(n)::bigint, null) as n,
        if(count(auc_diff) = count(*), avg(auc_diff), null) as auc_diff,
        if(count(split) = 0, _se_of_mean(se), null) as se
    from by_dataset
    group by run_id_a, run_id_b
)

select * from by_dataset
union all by name
select * from _with_verdicts('means', 0.05)
order by place;
