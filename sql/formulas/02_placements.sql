-- Every ranking figure comes from one sort of all keys' loans, and from sums that run down it.
-- DuckDB streams those twice as fast as it computes a partitioned window; SQLFluff cannot parse
-- them. `weighted` must be a constant, so that the planner drops whatever only weights need.
-- noqa: disable=PRS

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
    window earlier as (rows unbounded preceding);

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
        k.id, k.side,
        coalesce(r.weight / k.mean_weight, 1) as mass,
        coalesce(r.weight * r.weight / k.mean_square, 1) as square,
        r.* -- Last, so that a caller's column of the same name is the one that DuckDB renames.
    from query_table(source) as r
    inner join halves_of_keys as k on r.key is not distinct from k.key and r.y = abs(k.side);

-- Without weights a mass is 1. Said after the sort, this spares the sort from carrying it.
create or replace macro _mass(weight, weighted) as
case when weighted then weight else 1 end::double;

-- A window down a sorted table: the sum of `mass` over the rows so far that are `counted`. Without
-- weights that is their count, which streams seven times as fast.
create or replace macro _mass_so_far(mass, counted, weighted) as
case
    when weighted
        then coalesce(fsum(mass) filter (where counted) over (rows unbounded preceding), 0)
    else count(*) filter (where counted) over (rows unbounded preceding)
end;

-- Takes id, score, side, mass and square. Gives all columns, and what is sorted below each row,
-- the earlier keys included: defaults_below and repaid_below, which are masses, and squares_below,
-- the squares of the repaid. A sum that the caller does not use is never computed.
create or replace macro _placed_halves(source, weighted) as table
    with placed_in_order as (
        select * from query_table(source)
        order by id, score, side
    )

    select
        *,
        _mass_so_far(mass, side != 0, weighted) / 2 as defaults_below,
        _mass_so_far(mass, side = 0, weighted) as repaid_below,
        _mass_so_far(square, side = 0, weighted) as squares_below
    from placed_in_order;
