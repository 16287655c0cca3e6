-- This ranks on its own, because the sort of _placed_halves would have to be repeated for each row.
-- Each row adds its pairs with the earlier rows of the other class. Ranking it among all earlier
-- rows, less the same among its own class, counts those below it with no self-join.
create or replace macro cumulative_auc(source) as table
    with cumulative_counts as (
        select
            key, pos, y,
            row_number() over so_far as n,
            sum(y::integer) over so_far as n_defaults,
            rank(order by score) over so_far - rank(order by score) over own_class as others_below,
            case when y = 1 then count_if(y = 0) over tied else count_if(y = 1) over tied end
                as others_tied
        from query_table(source)
        where score is not null and not isnan(score) and y is not null
        window
            so_far as (partition by key order by pos rows unbounded preceding),
            own_class as (partition by key, y order by pos rows unbounded preceding),
            tied as (partition by key, score order by pos rows unbounded preceding)
    ),

    cumulative_pairs as (
        select
            key, pos, y, n, n_defaults::bigint as n_defaults,
            others_below + others_tied / 2 as beaten
        from cumulative_counts
    )

    select
        key, pos, n, n_defaults,
        sum(case when y = 1 then beaten else n_defaults - beaten end)
            over (partition by key order by pos rows unbounded preceding)
        / nullif(n_defaults * (n - n_defaults), 0) as auc
    from cumulative_pairs;

comment on macro table cumulative_auc is
'The exact AUC so far at every row. Takes key, pos (unique in a key), y and score; '
'gives key, pos, n, n_defaults and auc.';
