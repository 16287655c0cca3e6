-- The change in the log wealth of a gambler who bets that `d` is positive, and whose stake follows
-- from the earlier values of d alone.
create or replace macro _brier_bet(d, earlier_sum, earlier_squares) as
case
    when earlier_sum > 0 then ln(1 + least(earlier_sum / (earlier_squares + 1), 0.5) * d)
    else 0
end;

create or replace macro brier_bets(source) as table
    with bet_rows as materialized (
        select
            key, pos,
            squared_error(y, _as_pd(score_b)) - squared_error(y, _as_pd(score_a)) as d
        from query_table(source)
    ),

    -- The sums run down one sorted table, as in _placed_halves. A closing row takes each key's
    -- back to zero.
    bet_ledger as (
        select key, pos, d, d * d as square from bet_rows
        where d is not null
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

-- Takes key, pos, y, score_a, score_b, weight and may_bet, with nothing missing. Gives key, n,
-- n_defaults, effective_defaults (null unless weighted), auc_a, auc_b, auc_diff, se, and log_e_a
-- and log_e_b. The bets are not weighted, and are null unless may_bet and all scores are in [0, 1].
create or replace macro _paired_by(source, weighted) as table
    with paired_totals as materialized (
        select * from _class_totals(source, weighted)
    ),

    paired_by_a as (
        select id, side, mass, square, score_a as score, score_b
        from _halves(source, 'paired_totals')
    ),

    paired_by_b as (
        select
            id, side, mass, square, score as score_a, score_b as score,
            case when side = 0 then defaults_below else repaid_below end as below_a
        from _placed_halves('paired_by_a', weighted)
    ),

    paired_halves as materialized (
        select
            id, side, score_a, score as score_b, below_a,
            case when side = 0 then defaults_below else repaid_below end as below_b,
            _mass(mass, weighted) as mass,
            _mass(square, weighted) as square
        from _placed_halves('paired_by_b', weighted)
    ),

    -- Defaults that tie under both scores have the same placements, and go on as one row.
    paired_loans as (
        select id, 0 as y, mass, square, below_a, below_b from paired_halves
        where side = 0
        union all
        select
            id, 1 as y,
            sum(mass) / 2 as mass,
            sum(square) / 2 as square,
            (min(below_a) + max(below_a)) / 2 as below_a,
            (min(below_b) + max(below_b)) / 2 as below_b
        from paired_halves
        where side != 0
        group by id, score_a, score_b
    ),

    -- The loans of earlier keys lie below under both scores, so only an AUC must take them off.
    paired_sums as materialized (
        select
            id, y,
            fsum(mass * below_a) as below,
            fsum(mass * (below_a - below_b)) as gap,
            fsum(square * (below_a - below_b)) as square_gap,
            fsum(square * (below_a - below_b) * (below_a - below_b)) as squares
        from paired_loans
        group by id, y
    ),

    paired_bets as (
        select key, pos, y, score_a, score_b from query_table(source)
        where may_bet
    ),

    paired_evidence as (
        select key, count(*) as n, sum(gain_a) as log_e_a, sum(gain_b) as log_e_b
        from brier_bets('paired_bets')
        group by key
    )

    select
        k.key,
        (k.n_defaults + k.n_repaid)::bigint as n,
        k.n_defaults::bigint as n_defaults,
        case when weighted then coalesce(k.effective_defaults, 0) end as effective_defaults,
        _auc_from_pairs(d.below - k.n_defaults * k.earlier_repaid, k.n_pairs) as auc_a,
        _auc_from_pairs(d.below - k.n_defaults * k.earlier_repaid - d.gap, k.n_pairs) as auc_b,
        auc_a - auc_b as auc_diff,
        sqrt(
            _class_variance(k.n_defaults, k.effective_defaults, d.gap, d.square_gap, d.squares)
            / (k.n_repaid * k.n_repaid)
            + _class_variance(k.n_repaid, k.effective_repaid, r.gap, r.square_gap, r.squares)
            / (k.n_defaults * k.n_defaults)
        ) as se,
        e.log_e_a, e.log_e_b
    from paired_totals as k
    left join paired_sums as d on k.id = d.id and d.y = 1
    left join paired_sums as r on k.id = r.id and r.y = 0
    left join paired_evidence as e
        on k.key is not distinct from e.key and k.n_defaults + k.n_repaid = e.n;

-- Takes auc_diff, its se, and the family of tests that each belongs to. Gives all but the family,
-- and ci_low, ci_high, p_value, p_holm and verdict, which are null where there is no se.
create or replace macro _with_verdicts(source, alpha) as table
    with verdict_level as (select critical_z(alpha) as z),

    verdict_tests as (
        select
            s.*,
            s.auc_diff - l.z * s.se as ci_low,
            s.auc_diff + l.z * s.se as ci_high,
            -- Equal rankings have no difference and no spread, but for the rounding of weights.
            -- That is no evidence, not NaN.
            case
                when abs(s.auc_diff) < 1e-9 and s.se < 1e-9 then 1
                else normal_p_value(s.auc_diff / s.se)
            end as p_value
        from query_table(source) as s
        cross join verdict_level as l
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
            when p_holm is not null then 'undecided'
        end as verdict
    from verdict_holm;

create or replace macro compare_by(source, alpha := 0.05) as table
    with compare_rows as materialized (
        select
            key, pos, score_a, score_b,
            _checked_label(y)::tinyint as y,
            1::double as weight,
            true as may_bet
        from query_table(source)
        where _is_scored(y, score_a) and _is_scored(y, score_b)
    ),

    compare_pairs as (
        select * exclude (effective_defaults), 0 as family from _paired_by('compare_rows', false)
    )

    select * exclude (log_e_a, log_e_b, verdict), log_e_a, log_e_b, verdict
    from _with_verdicts('compare_pairs', alpha);

comment on macro table brier_bets is
'Bets on the Brier difference in the order of pos. Takes key, pos, y, score_a, score_b. Gives key,
pos, gain_a, gain_b, whose running sums are log_e_a and log_e_b.';
comment on macro table compare_by is
'Paired DeLong test. Takes key, pos, y, score_a, score_b. Gives key, n, n_defaults, auc_a, auc_b,
auc_diff, se, ci_low, ci_high, p_value, p_holm (across keys), log_e_a, log_e_b, verdict.';
