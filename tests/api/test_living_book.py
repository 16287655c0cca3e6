"""Random histories, cut into monthly exports of every form, beside a book kept in a dict."""

import random
from collections import Counter
from datetime import date, timedelta

import polars as pl
import pytest
from dateutil.relativedelta import relativedelta
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from pamir_sql import Dataset, Warehouse

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pamir_sql")

ROLES = {
    "id": "loan",
    "time": "opened",
    "target": "status",
    "positive": "bad",
    "outcome_time": "defaulted",
    "horizon": "3mo",
    "attributes": ["region", "income"],
    "exposure": "amount",
    "loss": "lost",
}
SCHEMA = {
    **dict.fromkeys(["loan", "status", "region"], pl.String),
    **dict.fromkeys(["opened", "defaulted"], pl.Date),
    **dict.fromkeys(["income", "amount", "lost", "pd"], pl.Float64),
}
FACTS = ("opened", "defaulted", "region", "income", "amount", "lost")
START = date(2022, 1, 1)
DAYS = [START + relativedelta(months=month, days=-1) for month in range(8, 15)]
FORMS = ("full", "restated", "dataset", "new only", "new, complete", "two files")


class Lender:
    """What its systems say on a day: defaults come late, and records are cured and corrected."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loans = [self._loan(number) for number in range(240)]

    def _loan(self, number):
        draw = self.random
        opened, risk = START + timedelta(draw.randrange(420)), round(draw.random(), 2)
        defaulted = opened + timedelta(draw.randrange(10, 130)) if draw.random() < risk else None
        return {
            "loan": f"L{number}",
            "opened": opened,
            "defaulted": defaulted,
            "region": draw.choice(["north", "south", None]),
            "income": draw.choice([30.0, 45.5, None]),
            "amount": float(draw.randrange(1, 9)),
            "lost": None,
            "pd": risk,
            "booked": opened + timedelta(draw.choice([0] * 9 + [130])),
            "reported": defaulted and defaulted + timedelta(draw.choice([0, 0, 45, 120])),
        }

    def export(self, day):
        rows = [self._as_it_stands(loan, day) for loan in self.loans if loan["booked"] <= day]
        return self.random.sample(rows, len(rows))

    def _as_it_stands(self, loan, day):
        draw = self.random
        is_bad = bool(loan["defaulted"]) and loan["reported"] <= day and draw.random() < 0.9
        corrections = {
            "opened": loan["opened"] - timedelta(3),
            "defaulted": loan["defaulted"]
            and max(loan["opened"], loan["defaulted"] - timedelta(9)),
            "region": draw.choice(["north", "east", None]),
            "income": 60.0,
            "amount": 9.0,
            "lost": draw.random() if is_bad else None,
        }
        loan |= {name: value for name, value in corrections.items() if draw.random() < 0.05}
        outcome = {"status": "bad"} if is_bad else {"status": "good", "defaulted": None}
        return {name: (loan | outcome)[name] for name in SCHEMA}


class PlainBook:
    def __init__(self):
        self.loans, self.scores, self.first_seen, self.clock = {}, {}, {}, None

    def load(self, rows, day, restate=False, outcomes_complete=None):
        is_later = any(self.first_seen.get(row["loan"], day) < day for row in rows)
        if is_later or outcomes_complete or not self.loans:
            self.clock = day
        counts = Counter()
        for row in rows:
            before = self.loans.get(row["loan"])
            after = dict(before or dict.fromkeys(FACTS))
            for fact in FACTS:
                is_cure = fact == "defaulted" and row["status"] == "good"
                if (row.get(fact) is None and not is_cure) or row[fact] == after[fact]:
                    continue
                if restate or fact == "lost" or after[fact] is None:
                    after[fact] = row[fact]
                else:
                    counts["n_not_applied"] += 1
            self.loans[row["loan"]] = after
            self.first_seen.setdefault(row["loan"], day)
            counts[
                "n_new" if not before else "n_changed" if after != before else "n_unchanged"
            ] += 1
        return counts

    def judged(self):
        rows = set()
        for id, loan in self.loans.items():
            end = loan["opened"] + relativedelta(months=3)
            if end <= self.clock and id in self.scores:
                y = int(loan["defaulted"] is not None and loan["defaulted"] <= end)
                loss = loan["lost"] if y else 0.0
                described = (loan[name] for name in ("region", "income", "amount"))
                rows.add((id, y, self.scores[id], loss, *described))
        return rows


def frame(rows):
    return pl.DataFrame(rows, schema={name: SCHEMA[name] for name in rows[0]})


def files_of(form, rows, book):
    """The month's files, each with its options."""
    new = [row for row in rows if row["loan"] not in book.loans]
    outcomes = [
        {name: row[name] for name in ("loan", "status", "defaulted")}
        for row in rows
        if row["loan"] in book.loans and row["status"] == "bad"
    ]
    return {
        "restated": [(rows, {"restate": True})],
        "new only": [(new, {})],
        "new, complete": [(new, {"outcomes_complete": True})],
        "two files": [(new, {}), (outcomes, {})],
    }.get(form, [(rows, {})])


def as_source(form, rows, day, path):
    if form == "dataset":
        return Dataset.from_frame(frame(rows), name="cards", as_of=day, **ROLES)
    if form == "restated":
        return frame(rows).to_pandas()
    frame(rows).write_csv(path)
    return path


def judged(warehouse, **selection):
    return warehouse.judged("prod", by=["region", "income"], **selection).sort("id")


def figures(warehouse, day):
    return [judged(warehouse, as_of=day), warehouse.validate("prod", as_of=day, weighted=True)]


@pytest.mark.parametrize("seed", range(2))
def test_each_load_gives_the_plain_figures_and_leaves_earlier_days_alone(seed, tmp_path):
    warehouse, lender, book = Warehouse(":memory:"), Lender(seed), PlainBook()
    draw, gave = lender.random, {}
    for day, form in zip(DAYS, ["full", *draw.sample(FORMS, len(FORMS))], strict=True):
        is_first = not book.loans
        rows = lender.export(day)
        for part, options in files_of(form, rows, book):
            source = as_source(form, part, day, tmp_path / "export.csv")
            for _ in range(draw.choice([1, 2])):
                counts = warehouse.load(
                    source, book="cards", as_of=day, **options, **ROLES if is_first else {}
                ).row(0, named=True)
                expected = book.load(part, day, **options)
                for name in ("n_new", "n_changed", "n_unchanged", "n_not_applied"):
                    assert counts[name] == expected[name], (form, name)
                assert counts["outcomes_until"] == book.clock

        # Some scores come months late, and most of the others come again and again.
        scored = [row for row in rows if draw.random() < 0.7]
        stated = {"score": "pd", "kind": "probability", "partial": True} if is_first else {}
        if is_first or draw.random() < 0.7:
            warehouse.import_scores(frame(scored), name="prod", dataset="cards", **stated)
            book.scores |= {row["loan"]: row["pd"] for row in scored}

        plain = book.judged()
        columns = ("id", "y", "score", "loss", "region", "income", "exposure")
        assert set(judged(warehouse).select(columns).rows()) == plain
        auc = roc_auc_score([row[1] for row in plain], [row[2] for row in plain])
        assert warehouse.leaderboard()["auc"].item() == pytest.approx(auc, abs=1e-12)

        gave[day] = figures(warehouse, day)
        assert_frame_equal(gave[day][0], judged(warehouse))
        if is_first:
            gave[day - timedelta(45)] = figures(warehouse, day - timedelta(45))
        for earlier, (rows_then, _) in gave.items():
            assert_frame_equal(judged(warehouse, as_of=earlier), rows_then, check_exact=True)

    for day, (_, validated) in gave.items():
        # The rows are the very same, but DuckDB may sum them in another order.
        assert_frame_equal(figures(warehouse, day)[1], validated, rel_tol=0, abs_tol=1e-14)
    for day in DAYS[:-1]:
        assert_frame_equal(judged(warehouse, as_of=day + timedelta(15)), gave[day][0])
