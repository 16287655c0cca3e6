-- The change in the log wealth of a gambler who bets that `d` is positive, and whose stake follows
-- from the earlier values of d alone.
create or replace macro _brier_bet(d, earlier_sum, earlier_squares) as
case
    when earlier_sum > 0 then ln(1 + least(earlier_sum / (earlier_squares + 1), 0.5) * d)
    else 0
end;

create or replace macro brier_bets(source) as table
    with bet_rows as not materialized (
        select
            key, pos,
            squared_error(y, _as_pd(score_b)) - squared_error(y, _as_pd(score_a)) as d
        from query_table(source)
        where d is not null
    ),

    -- The sums run down one sorted table, as in _placed_halves. A closing row takes each key's
    -- back to zero.
    bet_ledger as (
        select key, pos, d, d * d as square from bet_rows
        union all
        select key, null as pos, -fsum(d) as d, -fsum(d * d) as square from bet_rows
        group by key
        order by key asc, pos asc nulls last
    ),

    bet_sums as (
        select *, sum(d) over so_far - d as total, sum(square) over so_far - square as squares
        from bet_ledger
        window so_far as (rows unbounded preceding) -- noqa: PRS
    )

    select
        key, pos,
        _brier_bet(d, total, squares) as gain_a,
        _brier_bet(-d, -total, squares) as gain_b
    from bet_sums
    where pos is not null;

-- Takes an integer key, loan (unique in a key), pos, y, score_a and score_b, with nothing missing.
-- Gives key, n, n_defaults, auc_a, auc_b, auc_diff, se, log_e_a and log_e_b.
create or replace macro _paired_by(source) as table
    with paired_loans as (
        select key, loan, y, score_a as score, score_b from query_table(source)
    ),

    paired_by_a as (select * from _halves('paired_loans')),

    paired_by_b as (
        select key, loan, side, score_b as score, below as below_a
        from _placed_halves('paired_by_a')
    ),

    paired_halves as materialized (
        select key, loan, side, below_a, below as below_b from _placed_halves('paired_by_b')
    ),

    paired_rows as (
        select key, 0 as y, below_a, below_b from paired_halves
        where side = 0
        union all
        select key, 1 as y, avg(below_a) as below_a, avg(below_b) as below_b from paired_halves
        where side != 0
        group by key, loan
    ),

    -- The rows of earlier keys lie below under both scores, so only the AUCs must take them off.
    paired_sums as (
        select
            key,
            count(*) as n,
            sum(y)::bigint as n_defaults,
            sum(y * below_a) as pairs_a,
            sum(y * below_b) as pairs_b,
            _delong_se(y, 1 - y, below_a - below_b) as se,
            sum(y) * (sum(sum(1 - y)) over (order by key) - sum(1 - y)) as earlier_pairs
        from paired_rows
        group by key
    ),

    paired_evidence as (
        select key, count(*) as n, sum(gain_a) as log_e_a, sum(gain_b) as log_e_b
        from brier_bets(source)
        group by key
    )

    select
        p.key, p.n, p.n_defaults,
        _auc_from_pairs(p.pairs_a - p.earlier_pairs, p.n_defaults, p.n - p.n_defaults) as auc_a,
        _auc_from_pairs(p.pairs_b - p.earlier_pairs, p.n_defaults, p.n - p.n_defaults) as auc_b,
        auc_a - auc_b as auc_diff,
        p.se, e.log_e_a, e.log_e_b
    from paired_sums as p
    left join paired_evidence as e on p.key = e.key and p.n = e.n;

-- Takes auc_diff, its se, and the family of tests that each belongs to. Gives all but the family,
-- and ci_low, ci_high, p_value, p_holm and verdict.
create or replace macro _with_verdicts(source, alpha) as table
    with verdict_tests as (
        select
            *,
            auc_diff - critical_z(alpha) * se as ci_low,
            auc_diff + critical_z(alpha) * se as ci_high,
            -- Equal rankings have no difference and no spread, which is no evidence, not NaN.
            case
                when auc_diff = 0 and se = 0 then 1
                else normal_p_value(auc_diff / se)
            end as p_value
        from query_table(source)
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

    select
        *,
        case
            when p_holm < alpha and auc_diff > 0 then 'a'
            when p_holm < alpha then 'b'
            else 'undecided'
        end as verdict
    from verdict_holm;

create or replace macro compare_by(source, alpha := 0.05) as table
    with compare_keys as materialized (
        select * from _key_ids(source)
    ),

    compare_rows as materialized (
        select
            k.id as key, r.pos, r.score_a, r.score_b,
            _checked_label(r.y)::tinyint as y,
            row_number() over () as loan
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
