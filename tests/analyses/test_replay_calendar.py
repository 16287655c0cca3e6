from datetime import date

import duckdb
import polars as pl
import pytest
from analyses import lender
from analyses.calendar_runs import assert_same_results, on_common_loans, telling
from polars.testing import assert_frame_equal
from scipy import stats

from pamir_sql import cli, evaluate

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")

LOANS = lender.export(3, n=900, days=1100)
# With a short window, the dates that look back on this pause have too few loans and are skipped.
PAUSED = LOANS.filter(~pl.col("opened").is_between(date(2020, 9, 1), date(2021, 1, 31)))


def run(warehouse, table=LOANS, model=telling, **settings):
    settings = {"min_defaults": 8} | settings
    return evaluate(model, lender.as_book(table), warehouse=warehouse, **settings)


@pytest.fixture(scope="module")
def monthly(memory):
    return run(memory)["run_id"].item()


@pytest.mark.parametrize(
    ("stored", "lags", "cadences"),
    [
        ({}, ["6mo", "11mo"], ["5mo", "never"]),
        ({"train_window": "3mo"}, ["6mo", "8mo"], ["3mo"]),
        ({"refit_every": "1q", "start": "2020-01-28"}, ["1y"], ["6mo", "never"]),
        ({"lag": "190d", "refit_every": "2w", "train_window": "5mo"}, ["204d"], ["42d"]),
        ({"lag": "190d", "refit_every": "1mo7d"}, ["190d"], ["3mo21d"]),
        ({"refit_every": "never", "keep": "committed"}, ["13mo", "60mo"], ["never"]),
    ],
)
def test_each_setting_equals_a_fresh_run(memory, stored, lags, cadences):
    run_id = run(memory, PAUSED, **stored)["run_id"].item()
    replayed = memory.replay(run_id, lag=lags, refit_every=cadences)
    asked = [{"lag": lag, "refit_every": cadence} for lag in lags for cadence in cadences]
    for row, setting in zip(replayed.iter_slices(1), asked, strict=True):
        assert_same_results(
            row, run(memory, PAUSED, **stored | setting | {"start": row["start"].item()})
        )


def test_settings_are_paired_with_the_first_on_the_loans_that_all_judge(memory, monthly):
    grid = memory.replay(
        monthly, lag=["9mo", "6mo"], refit_every=["never", "1y", "12mo"], paired=True, alpha=0.1
    )
    settings = grid.select("refit_every", lag="calendar_lag").to_dicts()
    assert grid["refit_every"].to_list() == ["never", "12mo"] * 2
    fresh = [run(memory, **setting)["run_id"].item() for setting in settings]
    common = on_common_loans(memory, fresh)
    assert len(common) < grid["n_scored"].min()
    for row, run_id in zip(grid.to_dicts(), fresh, strict=True):
        diff, se = lender.auc_and_se(common, run_id, less=fresh[0])
        reach = stats.norm.ppf(0.95) * se
        assert [row[name] for name in ("n_common", "auc_common", "ci_low", "ci_high")] == (
            pytest.approx(
                [len(common), lender.auc_and_se(common, run_id)[0], diff - reach, diff + reach]
            )
        )


def test_a_failed_refit_fails_only_the_cadences_that_use_it(memory, monthly):
    sizes = memory.sql("select train_n from refits where run_id = ? order by refit", [monthly])

    def flaky(X_train, y_train, X_test):
        return None if len(y_train) == sizes["train_n"][2] else telling(X_train, y_train, X_test)

    run(memory, model=flaky)
    grid = memory.replay("flaky", refit_every=["3mo", "2mo"], paired=True)
    assert grid["status"].to_list() == ["scored", "failed"]
    assert grid["auc_common"][0] == memory.replay(monthly, refit_every="3mo")["auc"].item()
    assert grid.select("auc", "auc_common", "auc_diff").row(1) == (None, None, None)


@pytest.mark.parametrize(
    ("stored", "asked", "message"),
    [
        ({}, {"lag": "5mo"}, "at a lag of 6mo or longer by a multiple of 1mo"),
        ({}, {"lag": "365d"}, "lag 365d .* not stored"),
        ({}, {"refit_every": "30d"}, "never or a multiple of 1mo"),
        ({}, {"refit_every": "12m"}, "ambiguous"),
        ({}, {"lag": 100}, "lag must be a duration"),
        ({}, {"k_refit": 20}, "no k_refit"),
        ({}, {"mode": "refresh"}, "no mode but arrival"),
        ({"refit_every": "3mo"}, {"refit_every": "4mo"}, "multiple of 3mo"),
        ({"refit_every": "never"}, {"refit_every": "1mo"}, "with refit_every never, at"),
        ({"lag": "190d"}, {"lag": "1mo190d"}, "at a lag of 190d$"),
        ({"keep": "committed"}, {}, "keep 'all'"),
        ({"k_refit": 30}, {}, "refit_every in place of k_refit"),
    ],
)
def test_what_is_not_stored_is_refused_with_what_would_do(memory, monthly, stored, asked, message):
    run_id = run(memory, **stored)["run_id"].item() if stored else monthly
    with pytest.raises(ValueError, match=message):
        memory.replay(run_id, **asked)


def test_a_model_that_reads_later_loans_is_refused(memory):
    def ranks(X_train, y_train, X_test):
        return X_test["x"].rank().to_numpy()

    run(memory, model=ranks, refit_every="6mo")
    for ask in (memory.replay, memory.decay):
        with pytest.raises(ValueError, match="read later loans"):
            ask("ranks")


def test_sql_and_the_command_line_give_the_same(warehouse, capsys):
    run(warehouse, refit_every="3mo")
    expected = warehouse.replay("telling", lag="9mo", refit_every=["3mo", "never"], paired=True)
    with duckdb.connect(warehouse.path, read_only=True) as connection:
        by_sql = connection.sql(
            "from replay('telling', lags := '9mo', refit_every := ['3mo', 'never'], paired := true)"
        ).pl()
        with pytest.raises(duckdb.InvalidInputException, match="not stored"):
            connection.execute("from replay('telling', refit_every := ['soon'])").fetchall()
    assert_frame_equal(by_sql.drop("n_missing"), expected)
    capsys.readouterr()
    command = "replay telling --lag 9mo --refit-every 3mo,never --paired --warehouse"
    assert cli.run([*command.split(), str(warehouse.path)]) == 0
    assert f"{expected['ci_high'][1]:.4f}" in capsys.readouterr().out.splitlines()[-1]
