-- Takes key, time, default_time, clock and weight. Gives, for each key and each of `ages` in
-- months, its n_loans, and of the `n` that have reached that age the defaults until then.
create or replace macro _defaults_by_age(loans, ages, weighted) as table
    with aged_loans as (
        select
            l.key, l.weight, a.age,
            l.time + to_months(a.age) <= l.clock as is_old_enough,
            is_old_enough and coalesce(l.default_time <= l.time + to_months(a.age), false)
                as has_defaulted
        from query_table(loans) as l
        cross join unnest(ages::integer[]) as a (age)
    )

    select
        key, age,
        count(*) as n_loans,
        count(case when is_old_enough then 1 end) as n,
        count(case when has_defaulted then 1 end) as n_defaults,
        case when weighted then fsum(weight * is_old_enough::int) else n end as total,
        case when weighted then fsum(weight * has_defaulted::int) else n_defaults end as defaulted
    from aged_loans
    group by key, age;

create or replace macro _ln_choose(n, k) as lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

-- The tail of the hypergeometric distribution. Its terms vanish within ten roots of all the
-- defaults from the mean. A lambda over a list of one names a shared value.
create or replace macro fisher_p_value(n, n_defaults, n_reference, reference_defaults) as
list_transform(
    [
        struct_pack(
            loans := n::bigint, others := n_reference::bigint, seen := n_defaults::bigint,
            pooled := (n_defaults + reference_defaults)::bigint,
            expected := (n_defaults + reference_defaults)::double * n / (n + n_reference),
            reach := 10 * sqrt(n_defaults + reference_defaults) + 20
        )
    ],
    lambda _s: case
        when _s.loans > 0 and _s.others > 0 and _s.pooled >= 0 then least(list_sum(list_transform(
            range(
                greatest(_s.seen, _s.expected - _s.reach)::bigint,
                least(_s.loans, _s.pooled, greatest(_s.seen, _s.expected) + _s.reach)::bigint + 1
            ),
            lambda _k: exp(
                _ln_choose(_s.loans, _k) + _ln_choose(_s.others, _s.pooled - _k)
                - _ln_choose(_s.loans + _s.others, _s.pooled)
            )
        )), 1)
    end
)[1];

comment on macro fisher_p_value is
'Fisher''s exact test, one-sided. A small value says that the default rate of the n loans is above
that of the reference.';
