-- The sequential sign test. Two gamblers start with a wealth of 1; one bets that the next value is
-- positive and one that it is negative. A wealth of 1 / alpha is evidence at level alpha, however
-- often one looks.

-- The sign of `value` as a double; 0, which bets nothing, if it is null, NaN or beyond 1e100.
create or replace macro _seqtest_sign(value) as
case when abs(value::double) <= 1e100 then sign(value::double)::double else 0 end;

-- The change in the log wealth of a gambler who has had `wins` and `losses`, on an `outcome` of 1
-- (a win), -1 or 0.
create or replace macro _seqtest_gain(outcome, wins, losses) as
case when wins > losses then ln(1 + outcome * (wins - losses) / (wins + losses + 1)) else 0 end;

-- Takes the columns key, pos and value, and runs one test per key in the order of pos. Gives key,
-- pos and, as they stood before that row, log_e_pos, log_e_neg, n_pos, n_neg and n_eff (all rows).
create or replace macro seqtest_by(source) as table
    with seqtest_signs as (
        select key, pos, _seqtest_sign(value) as s from query_table(source)
    ),

    seqtest_counts as (
        select
            *,
            coalesce(sum((s > 0)::double) over earlier, 0) as ups,
            coalesce(sum((s < 0)::double) over earlier, 0) as downs
        from seqtest_signs
        window earlier as (
            partition by key order by pos rows between unbounded preceding and 1 preceding
        )
    )

    select
        key, pos,
        coalesce(sum(_seqtest_gain(s, ups, downs)) over earlier, 0) as log_e_pos,
        coalesce(sum(_seqtest_gain(-s, downs, ups)) over earlier, 0) as log_e_neg,
        ups::bigint as n_pos,
        downs::bigint as n_neg,
        (row_number() over earlier - 1)::double as n_eff
    from seqtest_counts
    window earlier as (
        partition by key order by pos rows between unbounded preceding and 1 preceding
    );

-- Takes the column value, and runs one test in the order in which the rows come, which needs no
-- sort. Gives the other columns, then the five figures of seqtest_by.
create or replace macro seqtest(source) as table
    -- DuckDB streams only a frame that ends on the current row, so the values move one row down.
    with seqtest_signs as (
        select * exclude (value), _seqtest_sign(lag(value) over ()) as s from query_table(source)
    ),

    seqtest_counts as (
        select
            *,
            sum((s > 0)::double) over upto as ups,
            sum((s < 0)::double) over upto as downs
        from seqtest_signs
        window upto as (rows unbounded preceding)  -- noqa: PRS
    ),

    seqtest_stakes as (
        select *, ups - (s > 0)::double as wins, downs - (s < 0)::double as losses
        from seqtest_counts
    )

    select
        * exclude (s, ups, downs, wins, losses),
        sum(_seqtest_gain(s, wins, losses)) over upto as log_e_pos,
        sum(_seqtest_gain(-s, losses, wins)) over upto as log_e_neg,
        ups::bigint as n_pos,
        downs::bigint as n_neg,
        (row_number() over () - 1)::double as n_eff
    from seqtest_stakes
    window upto as (rows unbounded preceding);  -- noqa: PRS

comment on macro table seqtest_by is
'Sequential sign test per key, in the order of pos. Takes key, pos, value. Gives key, pos and, as
they stood before the row, log_e_pos, log_e_neg, n_pos, n_neg, n_eff.';
comment on macro table seqtest is
'One sequential sign test of the column value, in the order in which the rows come. Gives the other
columns and the five figures of seqtest_by.';
