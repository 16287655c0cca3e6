-- DeLong's variance is that of the placements: for a default the share of non-defaults below it,
-- for a non-default the share of defaults above it. They are kept as counts until the end.

-- An aggregate: the sample variance of `x` over the number of rows, each `x` standing for `times`.
create or replace macro _variance_of_mean(times, x) as
abs(fsum(times * x * x) / sum(times) - pow(sum(times * x) / sum(times), 2))
/ case when sum(times) > 1 then sum(times) - 1 end;

-- The AUC, from the number of pairs in which the default is scored above the non-default.
create or replace macro _auc_from_pairs(pairs, defaults, repaid) as
auc_from_ranks(pairs + defaults::double * defaults / 2, defaults, repaid);

-- An aggregate over rows that stand for `defaults` or for `repaid` loans, with `below` loans of the
-- other class under them.
create or replace macro _delong_se(defaults, repaid, below) as
sqrt(
    _variance_of_mean(defaults, below) / pow(sum(repaid), 2)
    + _variance_of_mean(repaid, below) / pow(sum(defaults), 2)
);

-- Ties count one half. So a default is split in two halves, which sort on either side of the
-- non-defaults that tie with it. Takes y; gives the other columns and side: -1, 1, or 0 if repaid.
create or replace macro _halves(source) as table
    select * exclude (y), -y::tinyint as side from query_table(source)
    union all
    select * exclude (y), 1::tinyint as side from query_table(source)
    where y = 1;

-- Takes key, score and side. Gives all columns and `below`, the loans of the other class that come
-- earlier, those of earlier keys included. DuckDB streams a sum that runs down a sorted table, much
-- faster than it computes a partitioned window; SQLFluff cannot parse one.
create or replace macro _placed_halves(source) as table
    with placed_in_order as (
        select * from query_table(source)
        order by key, score, side
    ),

    placed_counts as (
        select
            *,
            sum(abs(side)::double) over (rows unbounded preceding) as halves, -- noqa: PRS
            row_number() over () as place
        from placed_in_order
    )

    select
        * exclude (halves, place),
        case when side = 0 then halves / 2 else place - halves end as below
    from placed_counts;

-- Takes key, y and score. Gives key, n, n_defaults, auc, auc_se and ks.
create or replace macro _ranking_by(source) as table
    with ranking_rows as (
        select key, _checked_label(y)::tinyint as y, score from query_table(source)
        where _is_scored(y, score)
    ),

    ranking_keys as materialized (
        select
            key,
            row_number() over earlier::integer as id,
            sum(y)::double as all_defaults,
            count(*) - all_defaults as all_repaid,
            sum(all_defaults) over earlier - all_defaults as earlier_defaults,
            sum(all_repaid) over earlier - all_repaid as earlier_repaid
        from ranking_rows
        group by key
        window earlier as (order by key)
    ),

    ranking_loans as (
        select k.id as key, r.y, r.score
        from ranking_rows as r
        inner join ranking_keys as k on r.key is not distinct from k.key
    ),

    ranking_halves as (select * from _halves('ranking_loans')),

    ranking_places as materialized (
        select
            k.id, h.score, h.side,
            h.below - case when h.side = 0 then k.earlier_defaults else k.earlier_repaid end
                as below
        from _placed_halves('ranking_halves') as h
        inner join ranking_keys as k on h.key = k.id
    ),

    -- One row per score that a default has.
    ranking_steps as materialized (
        select
            id,
            count(*) / 2 as defaults,
            sum(count(*) / 2) over (partition by id order by score) as defaults_upto,
            min(below) as repaid_under,
            max(below) as repaid_upto
        from ranking_places
        where side != 0
        group by id, score
    ),

    ranking_placements as (
        select id, 0 as defaults, 1 as repaid, below from ranking_places
        where side = 0
        union all
        select id, defaults, 0 as repaid, (repaid_under + repaid_upto) / 2 as below
        from ranking_steps
    ),

    ranking_aucs as (
        select
            id,
            _auc_from_pairs(sum(defaults * below), sum(defaults), sum(repaid)) as auc,
            _delong_se(defaults, repaid, below) as auc_se
        from ranking_placements
        group by id
    ),

    -- The two distributions are furthest apart just above or just under a default's score.
    ranking_gaps as (
        select
            s.id,
            max(
                greatest(
                    s.defaults_upto / k.all_defaults - s.repaid_upto / k.all_repaid,
                    s.repaid_under / k.all_repaid - (s.defaults_upto - s.defaults) / k.all_defaults
                )
            ) as ks
        from ranking_steps as s
        inner join ranking_keys as k on s.id = k.id and k.all_repaid > 0
        group by s.id
    )

    select
        k.key,
        (k.all_defaults + k.all_repaid)::bigint as n,
        k.all_defaults::bigint as n_defaults,
        a.auc, a.auc_se, g.ks
    from ranking_keys as k
    inner join ranking_aucs as a on k.id = a.id
    left join ranking_gaps as g on k.id = g.id;

create or replace macro auc_se_by(source) as table
    select * exclude (ks) from _ranking_by(source);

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
