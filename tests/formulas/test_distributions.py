import duckdb
import numpy as np
import pytest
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
