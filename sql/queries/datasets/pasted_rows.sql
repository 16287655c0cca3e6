-- How many of the rows, given by their `row_hashes`, are copies beyond what chance explains.
--
-- Let f(k) count the different rows that stand exactly k times. However few values the columns
-- have, loans that are drawn one by one keep f(k)^2 <= (k + 1) / k * f(k - 1) * f(k + 1) in
-- expectation (the Cauchy-Schwarz inequality for a mixture of Poisson counts). Pasting breaks that.
with different_rows as (
    select row_hash, count(*) as k
    from row_hashes
    group by row_hash
),

counts as (
    select k, count(*) as f
    from different_rows
    group by k
),

excess as (
    select
        here.k,
        sqrt((here.k + 1) / here.k * (coalesce(below.f, 0) + 1) * (coalesce(above.f, 0) + 1))
            as by_chance,
        here.f - by_chance - 4 * sqrt(here.f) as n_rows  -- noqa: RF02
    from counts as here
    left join counts as below on here.k = below.k + 1
    left join counts as above on here.k = above.k - 1
    where here.k between 2 and 10
)

select
    sum((k - 1) * f)::bigint as n_repeats,
    case
        -- With few categories every row stands often, and only its even count shows the pasting.
        when bool_and(k % 2 = 0) and sum(f) >= 20 and count(*) >= 4 then sum(k * f) / 2
        else (select sum((excess.k - 1) * greatest(excess.n_rows, 0)) from excess)
    end as n_pasted
from counts;
