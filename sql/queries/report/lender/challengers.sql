-- Each challenger against the champion, in Gini, on the loans that both scored on arrival. The
-- challengers are one family of tests: the best of many would otherwise win by luck. One that wins
-- comes before one whose larger lead rests on too few loans.
with pairs as (select unnest($challengers) as id_a, $champion as id_b),

shared as materialized (
    select * from _paired_sets('pairs', null, null, $as_of::date, null, false, 'arrival')
    where data_key = $data_key and b.data_key = $data_key
),

tried as (
    select run_id_a as run_id, n, n_defaults, auc_a, auc_b, auc_diff, se, 0 as family
    from _compare_sets('shared', 0.05, null, false)
),

verdicts as (select * from _with_verdicts('tried', 0.05))

select * from _in_gini('verdicts')
order by verdict is not distinct from 'a' desc, lead desc nulls last, run_id desc;
