-- Takes comparisons. Adds each side's Gini, and the lead of `a` in Gini with its interval.
create or replace macro _in_gini(comparisons) as table
    select
        gini(auc_a) as gini_a,
        gini(auc_b) as gini_b,
        2 * auc_diff as lead,
        2 * ci_low as lead_low,
        2 * ci_high as lead_high,
        * -- Last, so that a segment's column stays last.
    from query_table(comparisons);

-- The paired set of two runs on one book, as the lender's report judges them: on arrival.
create or replace macro _contest(challenger, champion, book_key, "by", as_of) as table
    with contestants as (select challenger as id_a, champion as id_b)

    select * from _paired_sets('contestants', "by", null, as_of::date, null, false, 'arrival')
    where data_key = book_key and b.data_key = book_key;
