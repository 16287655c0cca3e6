"""The lights stay quiet on steady books and catch a fault. The benchmark does it on many more."""

from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("benchmarks.lights")


def test_steady_books_are_rarely_red(simulated):
    shares = simulated.false_alarms(n_lenders=20, a_window=500)
    assert shares.keys() == {"all", "drift", "early_default", "gini", "calibration"}
    assert shares["all"] <= 0.01


def test_a_shift_is_red_in_its_first_window(simulated):
    assert simulated.missed_shifts(n_lenders=10) == {"number": 0, "text": 0}


def test_a_doubled_default_rate_is_red_at_three_months(simulated):
    assert simulated.missed_doublings(n_lenders=10) <= 0.1
