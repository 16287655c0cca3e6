import duckdb
import numpy as np
import pytest
from analyses import by_hand
from analyses.by_hand import macro
from scipy import stats


def test_normal_p_value_equals_scipy_far_into_the_tail():
    z = np.r_[np.linspace(-37, 37, 1481), 1e-300, 1e-9, 2 * np.pi * np.sqrt(2)]
    found = macro("select normal_p_value(z) from loans", z=z).to_series()
    np.testing.assert_allclose(found, 2 * stats.norm.sf(abs(z)), rtol=1e-12)


def test_normal_p_value_at_the_ends():
    found = macro("select normal_p_value(z) from loans", z=[np.inf, -np.inf, 1e200, 0.0, None])
    assert found.to_series().to_list() == [0, 0, 0, 1, None]


def test_critical_z_equals_scipy():
    alpha = np.array([1e-100, 1e-12, 0.001, 0.05, 0.32, 0.9, 0.999999])
    found = macro("select critical_z(p) from loans", p=alpha).to_series()
    np.testing.assert_allclose(found, stats.norm.isf(alpha / 2), rtol=0, atol=1e-12)


@pytest.mark.parametrize("alpha", ["0", "1", "-1", "null"])
def test_critical_z_refuses_what_is_no_level(alpha):
    with pytest.raises(duckdb.InvalidInputException, match="alpha must be"):
        macro(f"select critical_z({alpha}::double)", y=[0])


@pytest.mark.parametrize("n", [1, 2, 30, 99, 1000, 50_000, 1_000_000])
def test_jeffreys_equals_scipy(n):
    random = np.random.default_rng(n)
    defaults = np.r_[0, 0, n, n, (n * random.random(200) ** 4).astype(int)]
    a, b = defaults + 0.5, n - defaults + 0.5
    near = stats.beta.ppf(random.random(len(a)), a, b)
    for pd in (near, random.random(len(a)), np.resize([0, 1, 1e-300, 1 - 1e-16], len(a))):
        query = f"select jeffreys_p_value(pd, {n}, d) from loans"
        found = macro(query, pd=pd, d=defaults).to_series()
        np.testing.assert_allclose(found, stats.beta.cdf(pd, a, b), rtol=0, atol=1e-10)


def test_normal_cdf_and_quantile_equal_scipy():
    z = np.r_[np.linspace(-37, 9, 185), -np.inf, np.inf]
    found = macro("select normal_cdf(z) from loans", z=z).to_series()
    np.testing.assert_allclose(found, stats.norm.cdf(z), rtol=1e-12)
    p = np.array([0, 1e-300, 1e-12, 0.025, 0.5 - 1e-12, 0.5, 0.7, 1 - 1e-12, 1])
    found = macro("select normal_quantile(p) from loans", p=p).to_series()
    np.testing.assert_allclose(found, stats.norm.ppf(p), rtol=0, atol=1e-12)


@pytest.mark.parametrize("degrees", [1, 2, 3, 9, 10, 501, 5000])
def test_chi_square_equals_scipy(degrees):
    x = np.r_[-1, 0, 1e-300, np.inf, stats.chi2.isf([1e-200, 1e-9, 0.05, 0.5, 0.999], degrees)]
    found = macro(f"select chi_square_p_value(x, {degrees}) from loans", x=x).to_series()
    np.testing.assert_allclose(found, stats.chi2.sf(x, degrees), rtol=1e-10)


@pytest.mark.parametrize("correlation", [1e-4, 0.04, 0.24, 0.9])
def test_vasicek_equals_quadrature(correlation):
    grades = [(1, 1), (2, 1), (30, 30), (50, 3), (1000, 1), (1000, 40), (10**6, 1), (10**6, 20_000)]
    cases = [(share * d / (n + 1), n, d) for n, d in grades for share in (0.05, 0.7, 1.02)]
    pd, n, d = zip(*cases, strict=True)
    query = f"select vasicek_p_value(pd, n, d, {correlation}) from loans"
    expected = [by_hand.vasicek_p_value(*case, correlation) for case in cases]
    found = macro(query, pd=pd, n=n, d=d).to_series()
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("vasicek_p_value(0.02, 100, 0, 0.04)", 1),
        ("vasicek_p_value(0, 100, 1, 0.04)", 0),
        ("vasicek_p_value(1, 100, 100, 0.04)", 1),
        ("vasicek_p_value(0.02, 100, 5, 0)", stats.binom.sf(4, 100, 0.02)),
        ("vasicek_p_value(null, 100, 0, 0.04)", None),
        ("vasicek_p_value(0.02, 100, 5, null)", None),
        ("chi_square_p_value(null, 3)", None),
        ("chi_square_p_value(1, null)", None),
        ("normal_cdf(null)", None),
        ("normal_quantile(null)", None),
    ],
)
def test_values_at_the_ends(call, expected):
    assert macro(f"select {call}::double", y=[0]).item() == by_hand.close(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("vasicek_p_value(0.02, 100, 5, 1)", "correlation must be"),
        ("vasicek_p_value(0.02, 100, 5, -0.1)", "correlation must be"),
        ("vasicek_p_value(0.02, 100, 101, 0.1)", "between 0 and n"),
        ("normal_quantile(1.5)", "probability must lie"),
        ("chi_square_p_value(1, 0)", "degrees of freedom"),
        ("chi_square_p_value(1, 2.5)", "degrees of freedom"),
    ],
)
def test_impossible_arguments_are_refused(call, message):
    with pytest.raises(duckdb.InvalidInputException, match=message):
        macro(f"select {call}", y=[0])
