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

-- Takes the columns key, y and score. Gives key, n, n_defaults and auc, one row per key.
create or replace macro auc_by(source) as table
    with auc_rows as (
        select key, _checked_label(y) = 1 as defaulted, score
        from query_table(source)
        where _is_scored(y, score)
    ),

    auc_keys as (
        select * from _key_ids('auc_rows')
    ),

    auc_ranks as (
        select
            k.id, r.defaulted,
            -- cume_dist gives the end of the ties for a quarter of the cost of counting to it.
            _mid_rank(rank() over scores, round(k.n * cume_dist() over scores)) as mid_rank
        from auc_rows as r
        inner join auc_keys as k on r.key is not distinct from k.key
        window scores as (partition by k.id order by r.score)
    ),

    auc_totals as (
        select
            id,
            count_if(defaulted)::bigint as n_defaults,
            sum(case when defaulted then mid_rank else 0 end) as rank_sum
        from auc_ranks
        group by id
    )

    select
        k.key, k.n, t.n_defaults,
        auc_from_ranks(t.rank_sum, t.n_defaults, k.n - t.n_defaults) as auc
    from auc_totals as t
    inner join auc_keys as k on t.id = k.id;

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

-- Takes the columns key, y, score and weight. Gives the columns of auc_by.
create or replace macro weighted_auc_by(source) as table
    select
        key,
        sum(n)::bigint as n,
        sum(n_defaults)::bigint as n_defaults,
        auc_from_ranks(
            fsum(defaults * (defaults_upto + repaid_upto - (defaults + repaid) / 2)),
            fsum(defaults),
            fsum(repaid)
        ) as auc
    from weighted_score_levels(source)
    group by key;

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
