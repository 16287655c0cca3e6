-- A cohort is the loans of one key and window that are alike in whether they are selected, in the
-- development sample, and in the reference that was asked for. Each side of a comparison is thus
-- some whole cohorts, and a loan's values are counted only once.

-- A window function over cohorts: whether this one is in the earliest windows of its `series` that
-- together hold `enough` of `amount`, or this `part` of all that there is.
create or replace macro _is_among_earliest(series, window_start, amount, enough, part) as
sum(amount) over (partition by series order by window_start)
- sum(amount) over (partition by series, window_start)
< least(enough, sum(amount) over (partition by series) / part);

-- Takes loans with key, window_start, is_selected, in_sample and in_reference, which is null unless
-- one was asked for. Adds their window_id and cohort: 64-bit hashes, which spare a join.
create or replace macro _in_cohorts(loans) as table
    select
        *,
        hash(key, hash(window_start)) as window_id,
        hash(window_id, is_selected::int + 2 * in_sample::int + 4 * coalesce(in_reference::int, 2))
            as cohort
    from query_table(loans);

-- Takes those rows, with a weight and the train_n of the model that scored them. Gives one for each
-- cohort, and marks the reference of the PSI.
create or replace macro _cohorts(loans, weighted) as table
    with cohort_sums as (
        select
            cohort, window_id, key, window_start, is_selected, in_sample, in_reference,
            count(*) as n,
            min(train_n) as train_n,
            case when weighted then fsum(weight) else n end as total,
            case when weighted then fsum(weight * weight) else n end as squares
        from query_table(loans)
        group by cohort, window_id, key, window_start, is_selected, in_sample, in_reference
    )

    select
        *,
        case
            when in_reference is not null then in_reference
            when bool_or(in_sample) over (partition by key) then in_sample
            else _is_among_earliest(key, window_start, n, 1000, 3)
        end as is_reference
    from cohort_sums;

-- Adds is_reference to each of the loans, from their cohorts.
create or replace macro _with_is_reference(loans, cohorts) as table
    select
        l.*,
        l.cohort in (
            select c.cohort from query_table(cohorts) as c
            where c.is_reference
        ) as is_reference
    from query_table(loans) as l;
