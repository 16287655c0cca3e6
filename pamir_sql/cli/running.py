"""The commands that add a run: demo, run, iid and import."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

import pamir_sql
from pamir_sql.cli.model_names import load_model
from pamir_sql.cli.options import BookOptions, Format, WarehousePath, with_groups
from pamir_sql.cli.output import say
from pamir_sql.cli.results import show_leaderboard, show_results
from pamir_sql.errors import missing_extra

app = Typer()

_NEXT_STEPS = """
Try next:
  pamir-sql compare gbdt logistic          is the difference more than noise?
  pamir-sql replay gbdt --lag 2000         another label delay, with no refit
  pamir-sql sql "from auc_by_budget"       ask the history anything
  pamir-sql run logistic taiwan            a real table (downloads it)
  pamir-sql run model.py:predict --file loans.csv --target bad"""


@dataclass(frozen=True)
class Subject:
    model: Annotated[str, Argument(help="logistic, gbdt, package.module:name or file.py:name.")]
    datasets: Annotated[list[str] | None, Argument(help="Ids. Default: the 19 tables.")] = None


@dataclass(frozen=True)
class RunOptions:
    on_error: Annotated[
        Literal["warn", "ignore", "raise"], Option(help="What a failed call does.")
    ] = "warn"
    name: Annotated[str | None, Option(help="The model's name in the warehouse.")] = None
    frame: Annotated[
        Literal["pandas", "polars", "numpy"], Option(help="The kind of table the model gets.")
    ] = "pandas"
    n_jobs: Annotated[int | None, Option(help="Worker processes; 1 for none.")] = None
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None
    timeout: Annotated[float | None, Option(help="Seconds after which a refit fails.")] = None
    resume: Annotated[bool, Option("--resume", help="Continue the latest unfinished run.")] = False
    resume_run: Annotated[
        str | None, Option(metavar="RUN_ID", help="Continue this run, even of a random model.")
    ] = None
    verbose: Annotated[bool, Option("--verbose/--quiet", help="Show progress.")] = True
    warehouse: WarehousePath = None
    format: Format = "table"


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


@app.command()
@with_groups
def run(
    subject: Subject,
    *,
    lag: Annotated[str, Option(help="The label delay: rows, or a duration such as 12mo.")] = "1000",
    k_refit: Annotated[int, Option(help="Resolved defaults between refits.")] = 10,
    max_n: Annotated[str, Option(help="Cut streams here: a number, auto or none.")] = "auto",
    min_defaults: Annotated[int, Option(help="Defaults needed for the first refit.")] = 3,
    mode: Annotated[
        Literal["refresh", "arrival"] | None,
        Option(help="Default: refresh, or arrival with a calendar lag."),
    ] = None,
    max_lag_frac: Annotated[float | None, Option(help="Cap the lag at this share of rows.")] = None,
    keep: Annotated[Literal["all", "committed"], Option(help="Which scores to store.")] = "all",
    options: RunOptions,
    book: BookOptions,
) -> None:
    """Evaluate a model on streams with delayed labels."""
    _evaluate(
        pamir_sql.evaluate,
        subject,
        options,
        book,
        lag=_number_or_text(lag),
        k_refit=k_refit,
        max_n=None if max_n.lower() == "none" else _number_or_text(max_n),
        min_defaults=min_defaults,
        mode=mode,
        max_lag_frac=max_lag_frac,
        keep=keep,
    )


@app.command()
@with_groups
def iid(
    subject: Subject,
    *,
    train_frac: Annotated[float, Option(help="The share of rows to train on.")] = 0.7,
    n_seeds: Annotated[int, Option(help="The number of splits.")] = 5,
    max_n: Annotated[int | None, Option(help="Cut datasets here.")] = None,
    options: RunOptions,
    book: BookOptions,
) -> None:
    """Evaluate a model on random train/test splits."""
    settings = {"train_frac": train_frac, "n_seeds": n_seeds, "max_n": max_n}
    _evaluate(pamir_sql.evaluate_iid, subject, options, book, **settings)


@app.command("import")
@with_groups
def import_(
    scores: Annotated[Path, Argument(metavar="FILE", help="The file that holds the scores.")],
    *,
    name: Annotated[str, Option(help="The model's name in the warehouse.")],
    score: Annotated[str, Option(help="The column of scores.")],
    kind: Annotated[
        Literal["risk", "probability", "points"], Option(help="With points, higher is safer.")
    ] = "risk",
    score_id: Annotated[str | None, Option(help="FILE's id column, if not --id.")] = None,
    book: BookOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Store scores made elsewhere as a run.

    FILE holds the labels too, or --file and its options give the book, as they did for `run`:
    then the scores are matched to it by --id, and can be compared with its runs.
    """
    dataset: Any = book.dataset or scores.stem
    options = book.given()
    if book.file:
        dataset = book.read()
        shared = ("encoding", "separator", "decimal", *["sheet"] * (book.file == scores))
        options = {option: options.get(option) for option in shared} | {"id": score_id or book.id}
    # Only the score is read from FILE, so there is no feature to drop.
    options.pop("drop", None)
    history = pamir_sql.Warehouse(warehouse)
    results = history.import_scores(
        scores, name=name, score=score, dataset=dataset, kind=kind, **options
    )
    show_results(results, format)


def _evaluate(
    protocol: Callable[..., Any],
    subject: Subject,
    options: RunOptions,
    book: BookOptions,
    **settings: Any,
) -> None:
    model, name = load_model(subject.model)
    own = book.read()
    with _dask_client(options.dask) as client:
        results = protocol(
            model,
            [*(subject.datasets or ()), *([] if own is None else [own])] or None,
            on_error=options.on_error,
            name=name if options.name is None else options.name,
            warehouse=options.warehouse,
            frame=options.frame,
            n_jobs=options.n_jobs,
            client=client,
            timeout=options.timeout,
            resume=options.resume_run or options.resume,
            verbose=options.verbose,
            **settings,
        )
    show_results(results, options.format)
    if {"failed", "unavailable"} & set(results["status"]):
        raise Exit(1)


def _number_or_text(value: str) -> float | str:
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return value


def _dask_client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise missing_extra("--dask", "dask") from None
    client: AbstractContextManager[Any] = Client(address, set_as_default=False)
    return client
