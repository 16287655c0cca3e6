-- DeLong's variance is that of the placements: for a default the share of repaid loans below it,
-- for a repaid loan the share of defaults above it. They are kept as counts until the end.

-- What one class of `n` loans adds to that variance, before it is divided by the square of the
-- other class's count. The sums are of the placements times the scaled weight, and of the
-- placements and their squares times the scaled squared weight. With equal weights it is their
-- variance over n.
create or replace macro _class_variance(n, effective_n, by_mass, by_square, squares) as
abs(squares / n - by_mass / n * (2 * by_square - by_mass) / n) * n / nullif(n - 1, 0) / effective_n;

-- Takes key, y, score and weight, with nothing missing. Gives key, n, n_defaults,
-- effective_defaults, auc, auc_se, ks and average_precision.
create or replace macro _separation_by(source, weighted) as table
    with separation_totals as materialized (
        select * from _class_totals(source, weighted)
    ),

    separation_halves as (
        select id, score, side, mass, square from _halves(source, 'separation_totals')
    ),

    separation_defaults as (
        select *, _mass_so_far(mass, true, weighted) / 2 as defaults_upto
        from _placed_halves('separation_halves', weighted)
        where side != 0
    ),

    -- One row per score that a default has. The repaid loans between two such steps share one
    -- placement, so the steps are all that any figure needs.
    separation_steps as (
        select
            id,
            sum(_mass(mass, weighted)) / 2 as defaults,
            sum(_mass(square, weighted)) / 2 as default_squares,
            max(defaults_upto) as defaults_upto,
            min(repaid_below) as repaid_under,
            max(repaid_below) as repaid_upto,
            min(squares_below) as squares_under,
            max(squares_below) as squares_upto
        from separation_defaults
        group by id, score
    ),

    separation_places as (
        select
            s.id, s.defaults, s.default_squares, k.n_defaults, k.n_repaid,
            greatest(k.earlier_defaults + k.n_defaults - s.defaults_upto, 0) as defaults_above,
            s.repaid_under - k.earlier_repaid as repaid_under,
            s.repaid_upto - k.earlier_repaid as repaid_upto,
            (s.repaid_under + s.repaid_upto) / 2 - k.earlier_repaid as placement,
            s.squares_under - k.earlier_repaid as squares_under,
            s.squares_upto - k.earlier_repaid as squares_upto,
            k.repaid_weight / k.default_weight as weight_ratio
        from separation_steps as s
        inner join separation_totals as k on s.id = k.id
    ),

    separation_sums as (
        select
            id,
            fsum(defaults * placement) as pairs,
            fsum(default_squares * placement) as default_sum,
            fsum(default_squares * placement * placement) as default_squares,
            -- Each half of a step raises the placement of all the repaid loans below it.
            fsum(defaults / 2 * (squares_under + squares_upto)) as repaid_sum,
            fsum(
                defaults * squares_under * (defaults_above + 0.75 * defaults)
                + defaults * squares_upto * (defaults_above + 0.25 * defaults)
            ) as repaid_squares,
            -- The two distributions are furthest apart just under or just above a step.
            max(
                greatest(
                    (defaults_above + defaults) / n_defaults - (1 - repaid_under / n_repaid),
                    (1 - repaid_upto / n_repaid) - defaults_above / n_defaults
                )
            ) as ks,
            fsum(
                case
                    when defaults > 0 then defaults / (
                        1 + weight_ratio * greatest(n_repaid - repaid_under, 0)
                        / (defaults_above + defaults)
                    )
                end
            ) as precisions
        from separation_places
        group by id
    )

    select
        k.key,
        (k.n_defaults + k.n_repaid)::bigint as n,
        k.n_defaults::bigint as n_defaults,
        case when weighted then coalesce(k.effective_defaults, 0) end as effective_defaults,
        _auc_from_pairs(s.pairs, k.n_pairs) as auc,
        sqrt(
            _class_variance(
                k.n_defaults, k.effective_defaults, s.pairs, s.default_sum, s.default_squares
            ) / (k.n_repaid * k.n_repaid)
            + _class_variance(
                k.n_repaid, k.effective_repaid, s.pairs, s.repaid_sum, s.repaid_squares
            ) / (k.n_defaults * k.n_defaults)
        ) as auc_se,
        case when k.n_pairs is not null then s.ks end as ks,
        case when k.n_pairs is not null then s.precisions / k.n_defaults end as average_precision
    from separation_totals as k
    left join separation_sums as s on k.id = s.id;

-- Takes key, y, score and weight, with nothing missing. Gives key, n, n_defaults,
-- effective_defaults (null unless weighted), auc and auc_se.
create or replace macro _ranking_by(source, weighted) as table
    select * exclude (ks, average_precision) from _separation_by(source, weighted);

create or replace macro auc_se_by(source) as table
    with ranking_rows as materialized (select * from _scored_rows(source))

    select key, n, n_defaults, auc, auc_se from _separation_by('ranking_rows', false);

-- An aggregate: the standard error of a mean of independent figures; null if one of them has none.
create or replace macro _se_of_mean(se) as
case when count(se) = count(*) then sqrt(sum(se * se)) / count(*) end;

create or replace macro auc_low(auc, se, z := 1.959963984540054) as
case when auc - z * se < 0 then 0 else auc - z * se end;

create or replace macro auc_high(auc, se, z := 1.959963984540054) as
case when auc + z * se > 1 then 1 else auc + z * se end;

comment on macro table auc_se_by is
'AUC with its DeLong standard error. Takes key, y, score. Gives key, n, n_defaults, auc, auc_se.';
comment on macro auc_low is 'Lower end of the interval of an AUC: 95%, or z := critical_z(alpha).';
comment on macro auc_high is 'Upper end of the interval of an AUC: 95%, or z := critical_z(alpha).';
