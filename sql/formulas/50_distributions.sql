-- DuckDB has no distribution functions. Here, a lambda over a list of one names a shared value.
-- SQLFluff cannot read a lambda of two parameters.
-- noqa: disable=PRS

-- erfc(x) for x >= 0, by the midpoint rule of Matta and Reichel with a step of 1/2. Its relative
-- error is that of rounding, far out in the tail too.
create or replace macro normal_p_value(z) as
list_transform(
    [case when isinf(z::double) then 40 else abs(z::double) end / sqrt(2)],
    lambda x: x * exp(-x * x) / pi() * list_sum(
        list_transform(
            range(1, 28, 2), lambda k: exp(-k * k / 16) / (k * k / 16 + x * x)
        )
    ) + case when x < 2 * pi() then 2 / (1 + exp(4 * pi() * x)) else 0 end
)[1];

-- Newton's method on the logarithm of the p-value, from a bound that lies above the root. The
-- underscores keep the lambdas from capturing a caller's column.
create or replace macro critical_z(alpha) as
list_reduce(
    range(8)::double[],
    lambda _z, _step: list_transform(
        [normal_p_value(_z)],
        lambda _p: _z + ln(_p / alpha) * _p * exp(_z * _z / 2) * sqrt(pi() / 2)
    )[1],
    case
        when alpha > 0 and alpha < 1 then sqrt(-2 * ln(alpha))
        else error('alpha must be a number above 0 and below 1')
    end
);

create or replace macro normal_cdf(z) as abs((z > 0)::double - normal_p_value(z) / 2);

create or replace macro normal_quantile(p) as
case
    when p < 0 or p > 1 then error('a probability must lie in [0, 1], but one is ' || p)
    when p = 0.5 then 0
    when p = 0 or p = 1 then sign(p - 0.5) * 'infinity'::double
    when p is not null then sign(p - 0.5) * critical_z(2 * least(p::double, 1 - p::double))
end;

-- With whole degrees of freedom the tail is a finite sum, to which odd degrees add a normal tail.
create or replace macro chi_square_p_value(x, degrees) as
list_transform(
    [struct_pack(half := x::double / 2, k := degrees::double)],
    lambda s: case
        when s.half + s.k is null then null
        when s.k < 1 or s.k != floor(s.k)
            then error('the degrees of freedom must be a whole number from 1 on')
        when s.half <= 0 then 1
        when isinf(s.half) then 0
        when not isnan(s.half) then least(
            s.k % 2 * normal_p_value(sqrt(2 * s.half)) + coalesce(list_sum(list_transform(
                range(s.k::bigint, 1, -2),
                lambda j: exp((j / 2 - 1) * ln(s.half) - s.half - lgamma(j / 2))
            )), 0),
            1
        )
    end
)[1];

-- What Stirling's formula leaves of lgamma(x). Large lgammas would cancel each other's digits.
create or replace macro _stirling_rest(x) as
case
    when x < 100 then lgamma(x) - (x - 0.5) * ln(x) + x - ln(2 * pi()) / 2
    else 1 / (12 * x) - 1 / (360 * pow(x, 3))
end;

-- The incomplete beta function's continued fraction, summed from its far end. It converges for
-- x below about the mean, in a number of terms that grows with the root of a and b. The terms are
-- listed first: over lists of unequal length, DuckDB 1.4's list_reduce reads other rows' columns.
create or replace macro _beta_lower_tail(x, a, b) as
exp(
    a * ln(x * (a + b) / a) + b * ln((1 - x) * (a + b) / b)
    + _stirling_rest(a + b) - _stirling_rest(a) - _stirling_rest(b)
) * sqrt(b / (2 * pi() * a * (a + b)))
/ list_reduce(
    flatten(list_transform(
        range(60 + 2 * sqrt(least(a, b))::bigint, -1, -1)::double[],
        lambda m: [
            (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)),
            -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        ]
    )),
    lambda rest, term: 1 + term / rest,
    1::double
);

-- Above the mean it is one less the lower tail of the mirrored distribution.
create or replace macro beta_cdf(x, a, b) as
list_transform(
    [
        case
            when x < (a + 1) / (a + b + 2)
                then struct_pack(mirrored := 0, point := x::double, p := a::double, q := b::double)
            else struct_pack(mirrored := 1, point := 1 - x::double, p := b::double, q := a::double)
        end
    ],
    lambda s: abs(s.mirrored - case
        when s.point + s.p + s.q is null then null
        when s.point <= 0 then 0
        else _beta_lower_tail(s.point, s.p, s.q)
    end)
)[1];

comment on macro normal_p_value is 'Two-sided p-value of a standard normal statistic.';
comment on macro critical_z is 'The z whose two-sided normal p-value is alpha.';
comment on macro normal_cdf is 'Standard normal distribution function.';
comment on macro normal_quantile is 'The z at which normal_cdf is p.';
comment on macro chi_square_p_value is
'The chance that a chi-square statistic with these whole degrees of freedom exceeds x.';
comment on macro beta_cdf is 'Beta distribution function at x, with the shapes a and b.';
