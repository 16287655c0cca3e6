"""One judge says which scores count, and every way in agrees with a plain computation."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from analyses import lender, stored
from hypothesis import given, settings
from hypothesis import strategies as st

from pamir_sql import Dataset, Warehouse, evaluate
from pamir_sql import eval as ev
from pamir_sql.cli import run as command_line
from pamir_sql.eval.sources import whole


def with_imports(warehouse, table, book, **options):
    for name in "ab":
        warehouse.import_scores(
            table, name=name, score=name, dataset=book, id="loan", kind="probability", **options
        )
    return warehouse


@pytest.fixture(scope="module")
def table():
    return lender.export(0)


@pytest.fixture(scope="module")
def cards(table, tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("judged") / "cards.duckdb")
    return with_imports(warehouse, table, lender.as_book(table))


days = st.integers(0, 1000).map(lambda n: lender.FIRST_DAY + timedelta(n))
selections = st.fixed_dictionaries(
    {},
    optional={
        "by": st.sampled_from([["region"], ["term"], ["term", "region"]]),
        "period": st.tuples(days, days).map(lambda ends: tuple(sorted(ends)))
        | st.tuples(st.none(), days),
        "as_of": days,
        "horizon": st.sampled_from(["1mo", "3mo", "6mo", "8mo"]),
        "weighted": st.booleans(),
    },
)


@pytest.fixture(scope="module")
def lenders():
    tables = [lender.export(seed, n) for seed, n in enumerate((60, 300, 600))]
    return [(t, with_imports(Warehouse(":memory:"), t, lender.as_book(t))) for t in tables]


@settings(max_examples=25)
@given(st.integers(0, 2), selections)
def test_validate_and_compare_equal_a_plain_computation(lenders, which, selection):
    table, warehouse = lenders[which]
    segments = lender.judged(table, lender.last_day(table), **selection)
    by = selection.get("by", [])
    validated, compared = (
        {tuple(row[name] for name in by): row for row in figures.drop_nulls("n").to_dicts()}
        for figures in (
            warehouse.validate("a", **selection),
            warehouse.compare("a", "b", **selection),
        )
    )
    assert validated.keys() == compared.keys() == segments.keys()
    for key, rows in segments.items():
        y, weight = rows["y"].to_numpy(), rows["weight"].to_numpy()
        auc, se = lender.auc_and_se(rows, "a")
        difference, paired_se = lender.auc_and_se(rows, "a", less="b")
        is_own_horizon = selection.get("horizon", "6mo") == "6mo"
        brier = np.average((y - rows["a"].to_numpy()) ** 2, weights=weight)
        expected = {
            "n": len(rows),
            "n_defaults": y.sum(),
            "auc": auc,
            "auc_se": se,
            "default_rate": np.average(y, weights=weight),
            "brier": brier if is_own_horizon else None,
        }
        if selection.get("weighted") and y.any():
            expected["effective_defaults"] = weight[y == 1].sum() ** 2 / (weight[y == 1] ** 2).sum()
        assert {name: validated[key][name] for name in expected} == pytest.approx(
            expected, abs=1e-9
        )
        expected = {"n": len(rows), "auc_a": auc, "auc_diff": difference, "se": paired_se}
        assert {name: compared[key][name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_python_sql_scores_and_the_command_line_agree(cards, capsys):
    selection = {
        "by": ["region", "term"],
        "period": ("2020-02-01", "2021-08-31"),
        "as_of": "2021-09-30",
        "horizon": "3mo",
        "weighted": True,
    }
    figures = cards.validate("a", **selection)
    assert figures.columns[:6] == ["run_id", "model", "dataset", "mode", "region", "term"]
    in_sql = cards.sql("""
        from validate('a', by := ['region', 'term'], period := ['2020-02-01', '2021-08-31'],
            as_of := '2021-09-30', horizon := interval 3 months, weighted := true)
    """)
    assert in_sql["term"].cast(pl.Float64).to_list() == figures["term"].to_list()
    assert in_sql["auc"].to_list() == pytest.approx(figures["auc"].to_list(), abs=1e-12)

    scores = cards.scores("a", **selection)
    assert whole(scores).schema == scores.schema
    by_eval = ev.auc(scores, "a", by=["region", "term"], weight="weight")
    both = figures.drop_nulls("auc").join(by_eval, on=["region", "term"], nulls_equal=True)
    assert both.height >= 6
    assert both["auc"].to_list() == pytest.approx(both["auc_right"].to_list(), abs=1e-12)

    flags = "--by region,term --period 2020-02-01,2021-08-31 --as-of 2021-09-30 --horizon 3mo"
    arguments = ["validate", "a", *flags.split(), "--weighted", "--format", "json"]
    assert command_line([*arguments, "--warehouse", str(cards.path)]) == 0
    printed = [row["auc"] for row in json.loads(capsys.readouterr().out)]
    assert printed == pytest.approx(figures["auc"].to_list(), abs=1e-12)


def test_a_loss_counts_only_for_a_default_inside_the_horizon(cards, table):
    [rows] = lender.judged(table, lender.last_day(table)).values()
    judged = cards.judged("a")
    assert judged["id"].to_list() == rows["loan"].to_list()
    assert judged["loss"].to_list() == (rows["lost"] * rows["y"]).to_list()
    assert judged["loss"].sum() < rows["lost"].sum()


def test_one_join_leads_from_a_score_to_the_loans_attributes(cards, table):
    found = cards.sql("""
        select attributes['region'] as region, attributes['term']::double as term, l.exposure,
            default_time::date
        from committed join loans as l using (book_id, pos)
        where run_id = find_run('a') order by pos
    """)
    assert found.rows() == table.select("region", "term", "amount", "defaulted").rows()
    book = cards.sql("from books").row(0, named=True)
    assert (book["book"], book["horizon"], book["as_of"]) == (
        "cards",
        "6mo",
        lender.last_day(table),
    )
    assert cards.results("a").select("horizon", "as_of").row(0) == ("6mo", book["as_of"])


def test_a_cohort_is_judged_whole_once_its_horizon_has_passed(memory):
    table = lender.export(1, days=180)
    table = table.with_columns(pl.col("defaulted").clip(upper_bound=date(2020, 11, 30)))
    whole = lender.as_book(table, as_of="2020-11-30")
    assert with_imports(memory, table, whole).validate("a")["n"].item() == len(table)
    assert with_imports(memory, table, lender.as_book(table, as_of=None)).results("a")[
        "status"
    ].to_list() == ["too_short"]


def test_a_label_is_null_until_it_is_final(memory, table):
    early = table.filter(pl.col("opened") <= date(2020, 12, 31))
    with_imports(memory, early, lender.as_book(early, as_of=None))
    [rows] = lender.judged(early, early["opened"].max()).values()
    for view in ("committed", "arrival_scores", "outcomes"):
        found = memory.sql(f"select count(y), avg(y) from {view} where run_id = find_run('a')")
        assert found.row(0) == pytest.approx((len(rows), rows["y"].mean()))


def test_a_runs_lag_decides_maturity_unless_a_horizon_is_asked_for(memory, table):
    book, now = lender.as_book(table, as_of=None), table["opened"].max()
    evaluate(
        lambda X, y, test: test["x"], book, name="slow", lag="9mo", k_refit=20, warehouse=memory
    )
    first_scored = memory.judged("slow")["time"].min().date()
    scored = table.filter(pl.col("opened") >= first_scored)
    for horizon in (None, "6mo", "3mo"):
        [rows] = lender.judged(scored, now, wait=9, horizon=horizon).values()
        assert memory.validate("slow", horizon=horizon)["n"].item() == len(rows)


def test_the_development_sample_is_judged_only_if_a_period_asks(memory, table):
    until, now = date(2020, 6, 30), lender.last_day(table)
    with_imports(memory, table, lender.as_book(table), trained_until=until)
    [later] = lender.judged(table, now, period=(until + timedelta(1), None)).values()
    [sample] = lender.judged(table, now, period=(None, until)).values()
    assert memory.results("a")["auc"].item() == pytest.approx(lender.auc_and_se(later, "a")[0])
    assert memory.validate("a")["n"].item() == memory.compare("a", "b")["n"].item() == len(later)
    assert memory.validate("a", period=(lender.FIRST_DAY, until))["n"].item() == len(sample)


def test_a_partial_import_shows_its_coverage(memory, table):
    book = lender.as_book(table)
    some = table.filter(pl.col("region").ne_missing("north") | (pl.col("x") > 0))
    with pytest.raises(ValueError, match="partial=True"):
        with_imports(memory, some, book)
    with_imports(memory, some, book, partial=True)
    north = table.filter(region="north")
    coverage = [(north["x"] > 0).mean(), 1, 1]
    assert memory.validate("a", by="region")["coverage"].to_list() == pytest.approx(coverage)
    assert memory.compare("a", "b", by="region")["coverage"].to_list() == pytest.approx(coverage)
    assert memory.calibration("a")["coverage"][0] == pytest.approx(len(some) / len(table))


def test_beside_an_import_a_refresh_run_gives_its_arrival_scores(memory):
    stored.run(memory, stored.sharp, stored.BOOKS[0], mode="refresh")
    stored.import_noisy(memory, "noisy", "probability")
    compared = memory.compare("sharp", "noisy").row(0, named=True)
    scores = memory.scores("sharp", "noisy")
    assert ev.auc(scores, "sharp")["auc"].item() == pytest.approx(compared["auc_a"], abs=1e-12)
    assert ev.auc(scores, "noisy")["auc"].item() == pytest.approx(compared["auc_b"], abs=1e-12)
    result = memory.results("sharp").row(0, named=True)
    assert result["auc"] != result["auc_arrival"]
    assert memory.validate("sharp", mode="arrival")["auc"].item() == pytest.approx(
        result["auc_arrival"]
    )
    period = ("2021-06-01", "2022-03-01")
    on_arrival = memory.validate("sharp", period=period, mode="arrival")["auc"].item()
    assert memory.validate("sharp", period=period)["auc_arrival"].item() == pytest.approx(
        on_arrival
    )


def test_an_attribute_may_have_any_name(memory, table):
    names = {"region": "n", "term": "Model \"x'; --"}
    book = lender.as_book(table.rename(names), attributes=list(names.values()))
    with_imports(memory, table, book)
    assert memory.validate("a", by="n")["n_1"].to_list() == ["north", "south", None]
    assert memory.validate("a", by=names["term"])[names["term"]].to_list() == [12, 36.5, None]


def test_scores_says_so_if_an_attribute_has_the_name_of_one_of_its_columns(memory, table):
    book = lender.as_book(table.rename({"region": "split"}), attributes=["split"])
    with_imports(memory, table, book)
    with pytest.raises(ValueError, match=r"column 'split' of its own.*use judged"):
        memory.scores("a", by="split")
    assert set(memory.judged("a", by="split")["split"]) == {"north", "south", None}


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"by": "region"}, "no attribute region: name the column in attributes"),
        ({"period": ("2020-01-01", "2020-12-31")}, "period needs a book with time"),
        ({"as_of": "2020-01-01"}, "as_of needs a book with a horizon"),
        ({"horizon": "3mo"}, "horizon needs a book with outcome_time"),
        ({"weighted": True}, "weighted needs a book with exposure"),
        ({"mode": "refresh"}, "has arrival scores, and none of mode refresh"),
        ({"horizon": "3m"}, "3mo"),
        ({"period": "2020"}, "a first and a last day"),
        ({"period": ("2021-01-01", "2020-01-01")}, "after its last day"),
    ],
)
def test_a_selection_that_the_book_cannot_answer_is_refused(bare, selection, message):
    for ask in (bare.validate, lambda run, **s: ev.auc(bare.scores(run, **s), run)):
        with pytest.raises(ValueError, match=message):
            ask("a", **selection)


@pytest.fixture(scope="module")
def bare(table):
    book = Dataset.from_frame(table, name="bare", target="bad", id="loan", features="x")
    return with_imports(Warehouse(":memory:"), table, book)


def test_an_unknown_keyword_names_the_nearest(bare):
    with pytest.raises(TypeError, match=r"validate\(\) has no option 'asof'. Did you mean 'as_of'"):
        bare.validate("a", asof="2020-01-01")
