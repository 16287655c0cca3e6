-- Takes key, y and score. Gives all columns, and how many of each class lie below each row's score.
create or replace macro _placed_rows(source) as table
select
    *,
    _below(sum(y) over upto, sum(y) over upto - coalesce(sum(y) over lower, 0)) as defaults_below,
    _below(count(*) over upto, count(*) over upto - rank() over upto + 1) - defaults_below
        as repaid_below
from query_table(source)
window
    upto as (partition by key order by score),
    lower as (partition by key order by score groups between unbounded preceding and 1 preceding);

-- The change in the log wealth of a gambler who bets that `d` is positive, and whose stake follows
-- from the earlier values of d alone.
create or replace macro _brier_bet(d, earlier_sum, earlier_squares) as
if(earlier_sum > 0, ln(1 + least(earlier_sum / (earlier_squares + 1), 0.5) * d), 0);

create or replace macro brier_bets(source) as table
with bet_rows as (
    select
        key, pos,
        squared_error(y, _as_pd(score_b)) - squared_error(y, _as_pd(score_a)) as d
    from query_table(source)
),

bet_sums as (
    select *, sum(d) over earlier as total, sum(d * d) over earlier as squares
    from bet_rows
    where d is not null
    window earlier as (
        partition by key order by pos rows between unbounded preceding and 1 preceding
    )
)

select key, pos, _brier_bet(d, total, squares) as gain_a, _brier_bet(-d, -total, squares) as gain_b
from bet_sums;

-- Takes an integer key, pos, y, score_a and score_b, with nothing missing. Gives key, n,
-- n_defaults, auc_a, auc_b, auc_diff, se, log_e_a and log_e_b.
create or replace macro _paired_by(source) as table
with paired_a as (
    select key, y, score_a as score, score_b as other from query_table(source)
),

paired_b as (
    select key, y, other as score, defaults_below as defaults_a, repaid_below as repaid_a
    from _placed_rows('paired_a')
),

paired_aucs as (
    select
        key,
        count(*) as n,
        sum(y)::bigint as n_defaults,
        _placed_auc(y, 1 - y, defaults_a, repaid_a) as auc_a,
        _placed_auc(y, 1 - y, defaults_below, repaid_below) as auc_b,
        auc_a - auc_b as auc_diff,
        _delong_se(y, 1 - y, defaults_a - defaults_below, repaid_a - repaid_below) as se
    from _placed_rows('paired_b')
    group by key
),

paired_evidence as (
    select key, count(*) as n, fsum(gain_a) as log_e_a, fsum(gain_b) as log_e_b
    from brier_bets(source)
    group by key
)

select p.*, e.log_e_a, e.log_e_b
from paired_aucs as p
left join paired_evidence as e on p.key = e.key and p.n = e.n;

-- Takes auc_diff, its se, and the family of tests that each belongs to. Gives all but the family,
-- and ci_low, ci_high, p_value, p_holm and verdict.
create or replace macro _with_verdicts(source, alpha) as table
with verdict_tests as (
    select
        t.*,
        t.auc_diff - c.z * t.se as ci_low,
        t.auc_diff + c.z * t.se as ci_high,
        -- Equal rankings have no difference and no spread, which is no evidence rather than NaN.
        if(t.auc_diff = 0 and t.se = 0, 1, normal_p_value(t.auc_diff / t.se)) as p_value
    from query_table(source) as t
    cross join (select critical_z(alpha) as z) as c
),

verdict_steps as (
    select
        *,
        p_value * count(p_value) over (
            partition by family order by p_value
            range between current row and unbounded following
        ) as p_holm
    from verdict_tests
),

verdict_holm as (
    select
        * exclude (family) replace (
            case
                when p_value is not null
                    then least(max(p_holm) over (partition by family order by p_value), 1)
            end as p_holm
        )
    from verdict_steps
)

select *, if(p_holm < alpha, if(auc_diff > 0, 'a', 'b'), 'undecided') as verdict from verdict_holm;

create or replace macro compare_by(source, alpha := 0.05) as table
with compare_keys as materialized (
    select * from _key_ids(source)
),

compare_rows as materialized (
    select k.id as key, r.pos, _checked_label(r.y)::tinyint as y, r.score_a, r.score_b
    from query_table(source) as r
    inner join compare_keys as k on r.key is not distinct from k.key
    where _is_scored(r.y, r.score_a) and _is_scored(r.y, r.score_b)
),

compare_pairs as (
    select k.key, p.* exclude (key), 0 as family
    from _paired_by('compare_rows') as p
    inner join compare_keys as k on p.key = k.id
)

select * exclude (log_e_a, log_e_b, verdict), log_e_a, log_e_b, verdict
from _with_verdicts('compare_pairs', alpha);

comment on macro table brier_bets is
'Bets on the Brier difference in the order of pos. Takes key, pos, y, score_a, score_b. Gives key,
pos, gain_a, gain_b, whose running sums are log_e_a and log_e_b.';
comment on macro table compare_by is
'Paired DeLong test. Takes key, pos, y, score_a, score_b. Gives key, n, n_defaults, auc_a, auc_b,
auc_diff, se, ci_low, ci_high, p_value, p_holm (across keys), log_e_a, log_e_b, verdict.';
