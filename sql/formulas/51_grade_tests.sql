-- Tests of whether a grade of `n` loans had more defaults than its `pd` allows.
-- A lambda over a list of one names a shared value, which SQLFluff cannot read.
-- noqa: disable=PRS

create or replace macro jeffreys_p_value(pd, n, n_defaults) as
beta_cdf(pd, n_defaults + 0.5, n - n_defaults + 0.5);

-- In the one-factor model, a grade has d or more defaults when t, the d-th lowest of its loans' own
-- normal draws, is under a threshold that the common factor moves. This gives where each of the two
-- is centred and how far it spreads. `middle` is the mean of normal_cdf(t).
create or replace macro _one_factor_shape(pd, n, middle, correlation) as
list_transform(
    [list_transform([pd, middle], lambda _share: normal_quantile(_share))],
    lambda _normal: struct_pack(
        threshold := _normal[1] / sqrt(1 - correlation),
        threshold_spread := sqrt(correlation / (1 - correlation)),
        centre := _normal[2],
        spread := sqrt(2 * pi() * middle * (1 - middle) / (n + 2)) * exp(pow(_normal[2], 2) / 2)
    )
)[1];

-- Points over the whole range of t, at a step that is small beside both spreads. The limit on
-- their number is reached only by a correlation under 1e-6, which then keeps four digits.
create or replace macro _one_factor_points(shape) as
list_transform(
    [ceil(least(3 + 2 * shape.spread / shape.threshold_spread, 4000))::bigint],
    lambda _steps: list_transform(
        range(-24 * _steps, 24 * _steps), lambda _i: shape.centre + shape.spread * _i / _steps
    )
)[1];

-- At one point: the density of t, up to a factor, and the chance that the threshold is above it.
create or replace macro _one_factor_term(t, shape, n, d, middle) as
list_transform(
    [list_transform(
        [t, -t, (shape.threshold - t) / shape.threshold_spread], lambda _x: normal_cdf(_x)
    )],
    lambda _cdf: struct_pack(
        density := exp(
            (d - 1) * ln(_cdf[1] / middle) + (n - d) * ln(_cdf[2] / (1 - middle)) - t * t / 2
        ),
        chance := _cdf[3]
    )
)[1];

-- The mean of that chance over t, by the trapezoid rule.
create or replace macro _one_factor_tail(pd, n, d, correlation) as
list_transform(
    list_transform(
        [_one_factor_shape(pd, n, d / (n + 1), correlation)],
        lambda _shape: list_transform(
            _one_factor_points(_shape), lambda _t: _one_factor_term(_t, _shape, n, d, d / (n + 1))
        )
    ),
    lambda _terms: list_sum(list_transform(_terms, lambda _term: _term.density * _term.chance))
    / list_sum(list_transform(_terms, lambda _term: _term.density))
)[1];

create or replace macro vasicek_p_value(pd, n, n_defaults, correlation) as
case
    when correlation < 0 or correlation >= 1
        then error('the correlation must be at least 0 and below 1')
    when n_defaults < 0 or n_defaults > n then error('n_defaults must lie between 0 and n')
    when pd + n + n_defaults + correlation is null then null
    when n_defaults = 0 then 1
    when correlation = 0 then beta_cdf(pd, n_defaults, n - n_defaults + 1)
    else _one_factor_tail(pd::double, n::double, n_defaults::double, correlation::double)
end;

comment on macro jeffreys_p_value is
'Jeffreys test of a grade. A small value says that pd is too low for the defaults that were seen.';
comment on macro vasicek_p_value is
'The chance of n_defaults or more among n loans of this pd, in the one-factor model with this asset
correlation. It allows both for defaults that move together and for the luck of a small grade.';
