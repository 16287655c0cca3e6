-- The AUC, from the sum of the defaults' mid-ranks and the size of each class; null for a single
-- class. A row's mid-rank is the weight of the rows scored below it plus half of those tied with
-- it, itself included.
create or replace macro auc_from_ranks(rank_sum, defaults, repaid) as
-- Rounding in a sum of weights must not carry it past 0 or 1.
least(greatest(rank_sum - defaults / 2 * defaults, 0), defaults::double * repaid)
/ nullif(defaults::double * repaid, 0);

-- A row's mid-rank, from the first and the last place of the rows tied with it.
create or replace macro _mid_rank(first_place, last_place) as (first_place - 1 + last_place) / 2;

-- The Gini coefficient, or accuracy ratio, of an AUC.
create or replace macro gini(auc) as 2 * auc - 1;

-- True where a row has both an outcome and a prediction. NaN is missing, like null.
create or replace macro _is_scored(outcome, prediction) as
coalesce(not isnan(outcome::double) and not isnan(prediction::double), false);

-- `outcome` as the double 0 or 1; any other number is an error.
create or replace macro _checked_label(outcome) as
case
    when outcome::double != 0 and outcome::double != 1
        then error('the target must be 0 or 1, but holds ' || outcome)
    else outcome::double
end;

-- `weight` as a double; a negative or non-finite one is an error.
create or replace macro _checked_weight(weight) as
case
    when weight::double < 0 or not isfinite(weight::double)
        then error('a weight must be finite and not negative, but one is ' || weight)
    else weight::double
end;

-- Gives each distinct value of the column key an id. A window sorts by that number two to four
-- times faster than by text or a struct.
create or replace macro _key_ids(source) as table
    select key, row_number() over ()::int as id, count(*) as n
    from query_table(source)
    group by key;

-- Takes key, y and score. Gives the rows that have both, as the private macros take them: with y as
-- the tinyint 0 or 1, and a weight of 1.
create or replace macro _scored_rows(source) as table
    select key, _checked_label(y)::tinyint as y, score, 1::double as weight
    from query_table(source)
    where _is_scored(y, score);

-- The same for a table that has a column weight.
create or replace macro _weighted_rows(source) as table
    select key, _checked_label(y)::tinyint as y, score, _checked_weight(weight) as weight
    from query_table(source)
    where _is_scored(y, score) and weight is not null;

-- Every ranking figure comes from one sort of all keys' loans, and from sums that run down it.
-- DuckDB streams those twice as fast as it computes a partitioned window; SQLFluff cannot parse
-- them. `weighted` must be a constant, so that the planner drops whatever only weights need.

-- Takes key, y and weight. Gives one row per key, with an id to sort by, since a wider key doubles
-- the time of the sort. For each class it gives the count of loans, that of the earlier keys, and
-- the mean weight and mean squared weight, which are null where the class has no weight.
create or replace macro _class_totals(source, weighted) as table
    with class_sums as (
        select
            key, y,
            count(*)::double as n,
            case when weighted then nullif(favg(weight), 0) else 1 end as mean_weight,
            case when weighted then nullif(favg(weight * weight), 0) else 1 end as mean_square
        from query_table(source)
        group by key, y
    ),

    class_pairs as (
        select
            key,
            sum(y * n) as n_defaults,
            sum((1 - y) * n) as n_repaid,
            max(case when y = 1 then mean_weight end) as default_weight,
            max(case when y = 0 then mean_weight end) as repaid_weight,
            max(case when y = 1 then mean_square end) as default_square,
            max(case when y = 0 then mean_square end) as repaid_square
        from class_sums
        group by key
    )

    select
        *,
        row_number() over earlier::integer as id,
        sum(n_defaults) over earlier - n_defaults as earlier_defaults,
        sum(n_repaid) over earlier - n_repaid as earlier_repaid,
        n_defaults * default_weight * default_weight / default_square as effective_defaults,
        n_repaid * repaid_weight * repaid_weight / repaid_square as effective_repaid,
        case when default_weight + repaid_weight is not null then n_defaults * n_repaid end
            as n_pairs
    from class_pairs
    window earlier as (rows unbounded preceding); -- noqa: PRS

-- Ties count one half. So a default is split in two halves, which sort on either side of the repaid
-- loans that tie with it. Takes key, y and weight, and their _class_totals. Gives all columns, id,
-- side (-1, 1, or 0 if repaid), and as mass and square the weight and its square, each scaled to a
-- mean of 1 in its class. A class thus sums to its count with or without weights, and one key's
-- large amounts cannot drown the next key's small ones in a running sum.
create or replace macro _halves(source, totals) as table
    with halves_of_keys as (
        select
            key, id,
            unnest([-1, 0, 1]::tinyint[]) as side,
            unnest([default_weight, repaid_weight, default_weight]) as mean_weight,
            unnest([default_square, repaid_square, default_square]) as mean_square
        from query_table(totals)
    )

    select
        r.*, k.id, k.side,
        coalesce(r.weight / k.mean_weight, 1) as mass,
        coalesce(r.weight * r.weight / k.mean_square, 1) as square
    from query_table(source) as r
    inner join halves_of_keys as k on r.key is not distinct from k.key and r.y = abs(k.side);

-- Takes key, y, score and weight, and their _class_totals. Gives a row for each half of a default:
-- id, score, mass, square, and running totals that include the earlier keys. These are
-- defaults_upto, the defaults' mass up to this half, and the mass and squares of the repaid below.
create or replace macro _placed_defaults(source, totals, weighted) as table
    with placed_in_order as (
        select id, score, side, mass, square from _halves(source, totals)
        order by id, score, side
    ),

    placed_loans as (
        select
            *,
            row_number() over () as place,
            fsum(case when side = 0 then mass else 0 end) over so_far as masses,
            fsum(case when side = 0 then square else 0 end) over so_far as squares
        from placed_in_order
        window so_far as (rows unbounded preceding) -- noqa: PRS
    ),

    placed_halves as (
        select *, row_number() over () as half, fsum(mass) over so_far as half_masses
        from placed_loans
        where side != 0
        window so_far as (rows unbounded preceding) -- noqa: PRS
    )

    select
        id, score,
        case when weighted then mass / 2 else 0.5 end as mass,
        case when weighted then square / 2 else 0.5 end as square,
        case when weighted then half_masses else half end / 2 as defaults_upto,
        case when weighted then masses else place - half end::double as repaid_below,
        case when weighted then squares else place - half end::double as squares_below
    from placed_halves;

-- The AUC, from the pairs in which the default has the higher score; null if there are no pairs.
-- Rounding in a sum of weights must not carry it past 0 or 1.
create or replace macro _auc_from_pairs(pairs, n_pairs) as
least(greatest(pairs, 0), n_pairs) / n_pairs;

-- Takes key, y, score and weight, with nothing missing. Gives key, n, n_defaults and auc.
create or replace macro _auc_by(source, weighted) as table
    with auc_totals as materialized (
        select * from _class_totals(source, weighted)
    ),

    auc_pairs as (
        select h.id, fsum(h.mass * (h.repaid_below - k.earlier_repaid)) as pairs
        from _placed_defaults(source, 'auc_totals', weighted) as h
        inner join auc_totals as k on h.id = k.id
        group by h.id
    )

    select
        k.key,
        (k.n_defaults + k.n_repaid)::bigint as n,
        k.n_defaults::bigint as n_defaults,
        _auc_from_pairs(p.pairs, k.n_pairs) as auc
    from auc_totals as k
    left join auc_pairs as p on k.id = p.id;

create or replace macro auc_by(source) as table
    with auc_rows as not materialized (select * from _scored_rows(source))

    select * from _auc_by('auc_rows', false);

create or replace macro weighted_auc_by(source) as table
    with auc_rows as not materialized (select * from _weighted_rows(source))

    select * from _auc_by('auc_rows', true);

-- Takes the columns key, y, score and weight. Gives one row per key and distinct score: key,
-- score, n and n_defaults (rows), defaults and repaid (the weight of each class), and
-- defaults_upto and repaid_upto (the same over this score and all lower ones).
create or replace macro weighted_score_levels(source) as table
    with level_rows as (
        select key, score, _checked_label(y) as label, _checked_weight(weight) as w
        from query_table(source)
        where _is_scored(y, score) and weight is not null
    ),

    level_keys as (
        select * from _key_ids('level_rows')
    ),

    level_totals as (
        select
            k.id, r.score,
            count(*) as n,
            sum(r.label)::bigint as n_defaults,
            sum(r.w * r.label) as defaults,
            sum(r.w * (1 - r.label)) as repaid
        from level_rows as r
        inner join level_keys as k on r.key is not distinct from k.key
        group by k.id, r.score
    ),

    level_steps as (
        select *, sum(defaults) over upto as defaults_upto, sum(repaid) over upto as repaid_upto
        from level_totals
        window upto as (partition by id order by score rows unbounded preceding)
    )

    select k.key, s.* exclude (id)
    from level_steps as s
    inner join level_keys as k on s.id = k.id;

-- Takes the columns key, y and score. Gives weighted_score_levels with every row counting 1.
create or replace macro score_levels(source) as table
    with level_units as (
        select key, y, score, 1 as weight from query_table(source)
    )

    select * from weighted_score_levels('level_units');

comment on macro auc_from_ranks is
'AUC from the sum of the mid-ranks of the defaults and the size of each class.';
comment on macro gini is 'Gini coefficient of an AUC.';
comment on macro table auc_by is
'Exact ROC AUC. Takes key, y, score. Gives key, n, n_defaults, auc (null for a single class).';
comment on macro table weighted_auc_by is 'auc_by for a table that also has a column weight.';
comment on macro table score_levels is
'Takes key, y, score. Gives, per key and distinct score: n, n_defaults, defaults, repaid, and the
running totals defaults_upto and repaid_upto.';
comment on macro table weighted_score_levels is
'score_levels for a table that also has a column weight.';
