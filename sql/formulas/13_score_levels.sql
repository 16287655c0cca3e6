-- Takes the columns key, y, score and weight. Gives one row per key and distinct score: key,
-- score, n and n_defaults (rows), defaults and repaid (the weight of each class), and
-- defaults_upto and repaid_upto (the same over this score and all lower ones).
create or replace macro weighted_score_levels(source) as table
    with level_rows as (select * from _weighted_rows(source)),

    level_keys as (select * from _key_ids('level_rows')),

    level_totals as (
        select
            k.id, r.score,
            count(*) as n,
            sum(r.y)::bigint as n_defaults,
            sum(r.weight * r.y) as defaults,
            sum(r.weight * (1 - r.y)) as repaid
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
    with level_units as (select * from _scored_rows(source))

    select * from weighted_score_levels('level_units');

comment on macro table score_levels is
'Takes key, y, score. Gives, per key and distinct score: n, n_defaults, defaults, repaid, and the
running totals defaults_upto and repaid_upto.';
comment on macro table weighted_score_levels is
'score_levels for a table that also has a column weight.';
