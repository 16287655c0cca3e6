"""The command that shows the product with no data and no network."""

from typer import Typer

import pamir_sql
from pamir_sql.cli.options import Format, WarehousePath
from pamir_sql.cli.output import say
from pamir_sql.cli.results import show_leaderboard

app = Typer()

_NEXT_STEPS = """
Try next:
  pamir-sql compare gbdt logistic          is the difference more than noise?
  pamir-sql replay gbdt --lag 2000         another label delay, with no refit
  pamir-sql sql "from auc_by_budget"       ask the history anything
  pamir-sql run logistic taiwan            a real table (downloads it)
  pamir-sql run model.py:predict --file loans.csv --target bad"""


@app.command()
def demo(warehouse: WarehousePath = None, format: Format = "table") -> None:
    """Evaluate both baselines on the synthetic demo books, with no network."""
    from pamir_sql.catalog import list_demo_books

    history = pamir_sql.Warehouse(warehouse)
    for model in ("logistic", "gbdt"):
        say(f"Replaying the synthetic demo books with {model}")
        pamir_sql.evaluate(model, list_demo_books(), warehouse=history)
    say("")
    show_leaderboard(history.leaderboard(), format)
    say(_NEXT_STEPS)
