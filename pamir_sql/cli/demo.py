"""The commands that show the product with no data and no network."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import pamir_sql
from pamir_sql.cli.options import Format, WarehousePath
from pamir_sql.cli.output import say, show
from pamir_sql.cli.results import show_leaderboard

app = Typer()

_BOOK = "demo_lender"
_ROLES: dict[str, Any] = {
    "id": "loan",
    "time": "opened",
    "target": "status",
    "positive": "Charged Off",
    "negative": ["Current", "Fully Paid"],
    "outcome_time": "defaulted",
    "horizon": "12mo",
    "as_of": "2025-12-31",
    "features": ["bureau_score", "debt_to_income", "utilisation", "inquiries", "product", "online"],
    "attributes": ["product", "grade", "income"],
    "exposure": "amount",
    "loss": "lost",
}
_NEXT_STEPS = """
Try next:
  pamir-sql compare gbdt logistic                            is the difference more than noise?
  pamir-sql cutoffs challenger production --approval 0.8     what would the challenger save?
  pamir-sql replay challenger --refit-every 3mo,12mo,never   how often must it be refitted?
  pamir-sql run logistic taiwan                              a real table (downloads it)
Tutorials: docs/tutorial-benchmark.md and docs/tutorial-lender.md"""


@app.command()
def demo(
    report: Annotated[
        Path | None, Option(help="The report to write. Default: demo.html beside the warehouse.")
    ] = None,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Run a benchmark and a lender's review on synthetic loans."""
    from pamir_sql.catalog import list_demo_books

    history = pamir_sql.Warehouse(warehouse)
    say("Replaying three synthetic books with two models, and eight years of a synthetic lender")
    benchmark = [
        pamir_sql.evaluate(model, list_demo_books(), warehouse=history, verbose=False)["run_id"][0]
        for model in ("logistic", "gbdt")
    ]
    lender = _review_a_lender(history)
    page = report or history.path.with_name("demo.html")
    page = history.report(page, [*lender, *benchmark], verbose=False)

    board = history.leaderboard()
    say("")
    show_leaderboard(board.filter(board["run_id"].is_in(benchmark)), format)
    say(f"\nThe lender's verdict: {history.verdict(lender)}.")
    say("The latest lights of its production score:")
    latest = history.monitor(lender[0]).filter("is_latest")
    for light in ("red", "amber", "green"):
        if checks := latest.filter(light=light).select("check", "subject").rows():
            words = ", ".join(_in_words(*check) for check in checks)
            say(textwrap.fill(words, 90, initial_indent=f"  {light:7}", subsequent_indent=" " * 9))
    say(f"\nThe report is {page}")
    say(_NEXT_STEPS)


@app.command()
def demo_export(
    as_of: Annotated[str, Option(metavar="DAY", help="The day of the export.")] = _ROLES["as_of"],
    n: Annotated[int, Option(help="The loans that it makes from 2018 to 2025.")] = 40_000,
    seed: Annotated[int, Option(help="Another seed gives another lender.")] = 0,
) -> None:
    """Print a synthetic lender's export as CSV, to try things on."""
    show(pamir_sql.demo_export(as_of, n=n, seed=seed), "csv")


def _in_words(check: str, subject: str) -> str:
    words = {"drift": f"drift of {subject}", "early_default": f"defaults at {subject}"}
    return words.get(check, check)


def _review_a_lender(history: "pamir_sql.Warehouse") -> list[str]:
    """Store its book, its production score and a challenger, and give the two runs."""
    from pamir_sql.catalog.demo_lender import TRAINED_UNTIL

    export = pamir_sql.demo_export()
    book = pamir_sql.Dataset.from_frame(export, name=_BOOK, **_ROLES)
    history.load(book, book=_BOOK)
    production = history.import_scores(
        export,
        name="production",
        dataset=_BOOK,
        score="pd",
        kind="probability",
        trained_until=TRAINED_UNTIL,
    )
    challenger = pamir_sql.evaluate(
        "logistic", book, name="challenger", refit_every="3mo", warehouse=history, verbose=False
    )
    return [production["run_id"][0], challenger["run_id"][0]]
