-- The sequential sign test. Two gamblers start with a wealth of 1; one bets that the next value is
-- positive and one that it is negative. A wealth of 1 / alpha is evidence at level alpha, however
-- often one looks.

-- The sign of `value`; 0, which bets nothing, if it is null, NaN or beyond 1e100.
create or replace macro _seqtest_sign(value) as
case when abs(value::double) <= 1e100 then sign(value::double) else 0 end;

-- The change in a gambler's log wealth on an `outcome` of 1 (a win), -1 or 0, which the counts of
-- `wins` and `losses` already include. The stake was the lead before it, over the bets plus 1.
create or replace macro _seqtest_gain(outcome, wins, losses) as
case
    when wins - losses > outcome
        then ln(1 + outcome * (wins - losses - outcome) / (wins + losses))
    else 0
end;

-- noqa: disable=PRS
-- DuckDB streams a total that runs down a table, several times faster than it computes a window
-- with a partition or an order; SQLFluff cannot parse one. Only a frame that ends on the current
-- row is streamed, so the values first move one row down: each row then sums the rows before it.

-- Takes the column value, and runs one test in the order in which the rows come. Gives the other
-- columns and, as they stood before the row, log_e_pos, log_e_neg, n_pos, n_neg and n_eff, which
-- counts all rows.
create or replace macro seqtest(source) as table
    with seqtest_signs as (
        select * exclude (value), lag(_seqtest_sign(value), 1, 0) over () as s
        from query_table(source)
    ),

    seqtest_counts as (
        select
            *,
            count(*) filter (s > 0) over counted as ups,
            count(*) filter (s < 0) over counted as downs
        from seqtest_signs
        window counted as (rows unbounded preceding)
    )

    select
        * exclude (s, ups, downs),
        sum(_seqtest_gain(s, ups, downs)) over upto as log_e_pos,
        sum(_seqtest_gain(-s, downs, ups)) over upto as log_e_neg,
        ups as n_pos,
        downs as n_neg,
        (row_number() over () - 1)::double as n_eff
    from seqtest_counts
    window upto as (rows unbounded preceding);

-- Takes key and value, with the rows of each key together, and runs one test per key. Gives the
-- other columns and the five figures of seqtest. The totals run on through all keys, and each key
-- takes off what they were at its first row. The gains are added as whole numbers of 2^-56, or a
-- key would inherit the rounding in the wealth of those before it. DuckDB 1.4 wants each window
-- in a file to have a name of its own.
create or replace macro _seqtest_in_stretches(source) as table
    with stretch_signs as (
        select
            * exclude (value),
            row_number() over () as place,
            (place = 1 or (lag(key) over ()) is distinct from key) as is_first,
            lag(_seqtest_sign(value)) over () as previous
        from query_table(source)
    ),

    stretch_counts as (
        select
            *,
            case when is_first then 0 else previous end as s,
            count(*) filter (previous > 0) over tallied as all_ups,
            count(*) filter (previous < 0) over tallied as all_downs
        from stretch_signs
        window tallied as (rows unbounded preceding)
    ),

    stretch_own_counts as (
        select
            *,
            all_ups - max(all_ups) filter (is_first) over restarted as n_pos,
            all_downs - max(all_downs) filter (is_first) over restarted as n_neg,
            place - max(place) filter (is_first) over restarted as n_eff
        from stretch_counts
        window restarted as (rows unbounded preceding)
    ),

    stretch_gains as (
        select
            *,
            sum((_seqtest_gain(s, n_pos, n_neg) * pow(2, 56))::bigint) over gained as all_pos,
            sum((_seqtest_gain(-s, n_neg, n_pos) * pow(2, 56))::bigint) over gained as all_neg
        from stretch_own_counts
        window gained as (rows unbounded preceding)
    )

    select
        * exclude (
            place, is_first, previous, s, all_ups, all_downs, all_pos, all_neg, n_pos, n_neg, n_eff
        ),
        (all_pos - arg_max(all_pos, place) filter (is_first) over above) / pow(2, 56) as log_e_pos,
        (all_neg - arg_max(all_neg, place) filter (is_first) over above) / pow(2, 56) as log_e_neg,
        n_pos,
        n_neg,
        n_eff::double as n_eff
    from stretch_gains
    window above as (rows unbounded preceding);

-- Takes the columns key, pos and value, and runs one test per key in the order of pos. Gives key,
-- pos and the five figures of seqtest.
create or replace macro seqtest_by(source) as table
    with seqtest_in_order as (
        select key, pos, value from query_table(source)
        order by key, pos
    )

    select * from _seqtest_in_stretches('seqtest_in_order');

comment on macro table seqtest_by is
'Sequential sign test per key, in the order of pos. Takes key, pos, value. Gives key, pos and, as
they stood before the row, log_e_pos, log_e_neg, n_pos, n_neg, n_eff.';
comment on macro table seqtest is
'One sequential sign test of the column value, in the order in which the rows come. Gives the other
columns and the five figures of seqtest_by.';
