-- The AUC, from the pairs in which the default has the higher score; null if there are no pairs.
-- Rounding in a sum of weights must not carry it past 0 or 1.
create or replace macro _auc_from_pairs(pairs, n_pairs) as
least(greatest(pairs, 0), n_pairs) / n_pairs;

-- The AUC, from the sum of the defaults' mid-ranks and the size of each class; null for a single
-- class. A row's mid-rank is the weight of the rows scored below it plus half of those tied with
-- it, itself included.
create or replace macro auc_from_ranks(rank_sum, defaults, repaid) as
_auc_from_pairs(rank_sum - defaults / 2 * defaults, nullif(defaults::double * repaid, 0));

-- A row's mid-rank, from the first and the last place of the rows tied with it.
create or replace macro _mid_rank(first_place, last_place) as (first_place - 1 + last_place) / 2;

-- The Gini coefficient, or accuracy ratio, of an AUC.
create or replace macro gini(auc) as 2 * auc - 1;

-- Takes key, y, score and weight, with nothing missing. Gives key, n, n_defaults and auc. It is
-- _ranking_by without the standard error, which adds a third to the time.
create or replace macro _auc_by(source, weighted) as table
    with auc_totals as materialized (
        select * from _class_totals(source, weighted)
    ),

    auc_halves as (select id, score, side, mass, square from _halves(source, 'auc_totals')),

    auc_pairs as (
        select id, fsum(_mass(mass, weighted) * repaid_below) / 2 as pairs
        from _placed_halves('auc_halves', weighted)
        where side != 0
        group by id
    )

    select
        k.key,
        (k.n_defaults + k.n_repaid)::bigint as n,
        k.n_defaults::bigint as n_defaults,
        _auc_from_pairs(p.pairs - k.n_defaults * k.earlier_repaid, k.n_pairs) as auc
    from auc_totals as k
    left join auc_pairs as p on k.id = p.id;

create or replace macro auc_by(source) as table
    with auc_rows as materialized (select * from _scored_rows(source))

    select * from _auc_by('auc_rows', false);

create or replace macro weighted_auc_by(source) as table
    with auc_rows as materialized (select * from _weighted_rows(source))

    select * from _auc_by('auc_rows', true);

comment on macro auc_from_ranks is
'AUC from the sum of the mid-ranks of the defaults and the size of each class.';
comment on macro gini is 'Gini coefficient of an AUC.';
comment on macro table auc_by is
'Exact ROC AUC. Takes key, y, score. Gives key, n, n_defaults, auc (null for a single class).';
comment on macro table weighted_auc_by is 'auc_by for a table that also has a column weight.';
