"""The commands that evaluate a model: run and iid."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

import pamir_sql
from pamir_sql.cli.book_options import FormOptions, OwnFile, RoleOptions
from pamir_sql.cli.model_names import load_model
from pamir_sql.cli.options import Format, Tags, WarehousePath, as_tags, number_or_text, with_groups
from pamir_sql.cli.output import say
from pamir_sql.cli.results import show_results
from pamir_sql.errors import missing_extra
from pamir_sql.names import listing

app = Typer()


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
    tags: Tags = None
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


@dataclass(frozen=True)
class StreamOptions:
    lag: Annotated[
        str | None,
        Option(help="The label delay: rows, or a duration. Default: the horizon, else 1000."),
    ] = None
    refit_every: Annotated[
        str | None,
        Option(help="Time between refits, or never. Default: 1mo if the lag is a duration."),
    ] = None
    train_window: Annotated[
        str | None, Option(help="Train on this much history, such as 24mo. Default: all.")
    ] = None
    start: Annotated[
        str | None, Option(metavar="DAY", help="The first refit. Default: the first month it can.")
    ] = None
    k_refit: Annotated[
        int | None, Option(help="Refit by this count of resolved defaults instead.")
    ] = None
    max_n: Annotated[str, Option(help="Cut streams here: a number, auto or none.")] = "auto"
    min_defaults: Annotated[
        int | None, Option(help="Defaults needed for a refit. Default: 30 on the calendar, else 3.")
    ] = None
    mode: Annotated[
        Literal["refresh", "arrival"] | None,
        Option(help="Default: arrival on a book of your own, else refresh."),
    ] = None
    max_lag_frac: Annotated[float | None, Option(help="Cap the lag at this share of rows.")] = None
    keep: Annotated[Literal["all", "committed"], Option(help="Which scores to store.")] = "all"
    extend: Annotated[
        bool, Option("--extend", help="Add a stored book's new loans to the latest such run.")
    ] = False


@app.command()
@with_groups
def run(
    subject: Subject,
    *,
    stream: StreamOptions,
    options: RunOptions,
    own: OwnFile,
    roles: RoleOptions,
    form: FormOptions,
) -> None:
    """Evaluate a model on streams with delayed labels."""
    settings = asdict(stream) | {
        "lag": None if stream.lag is None else number_or_text(stream.lag),
        "max_n": None if stream.max_n.lower() == "none" else number_or_text(stream.max_n),
    }
    _evaluate(pamir_sql.evaluate, subject, options, _read(own, roles, form, options), **settings)


@app.command()
@with_groups
def iid(
    subject: Subject,
    *,
    train_frac: Annotated[float | None, Option(help="The share to train on. Default: 0.7.")] = None,
    n_seeds: Annotated[int | None, Option(help="The number of splits. Default: 5.")] = None,
    max_n: Annotated[int | None, Option(help="Cut datasets here.")] = None,
    options: RunOptions,
    own: OwnFile,
    roles: RoleOptions,
    form: FormOptions,
) -> None:
    """Evaluate a model on random train/test splits."""
    settings = {"train_frac": train_frac, "n_seeds": n_seeds, "max_n": max_n}
    book = _read(own, roles, form, options)
    _evaluate(pamir_sql.evaluate_iid, subject, options, book, **settings)


def _read(
    own: OwnFile, roles: RoleOptions, form: FormOptions, options: RunOptions
) -> "pamir_sql.Dataset | None":
    book = own.read(roles, form, options.warehouse)
    # An export often holds the production score too, which a challenger should not lean on.
    if book is not None and roles.features is None and options.verbose:
        say(f"No --features were named, so the model sees {listing(book.X.columns, limit=30)}.")
    return book


def _evaluate(
    protocol: Callable[..., Any],
    subject: Subject,
    options: RunOptions,
    own: "pamir_sql.Dataset | None",
    **settings: Any,
) -> None:
    from pamir_sql.runner.printing import process_prints_to_stderr

    with process_prints_to_stderr(), _dask_client(options.dask) as client:
        model, name = load_model(subject.model)
        results = protocol(
            model,
            [*(subject.datasets or ()), *([] if own is None else [own])] or None,
            on_error=options.on_error,
            name=name if options.name is None else options.name,
            tags=as_tags(options.tags),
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


def _dask_client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise missing_extra("--dask", "dask") from None
    client: AbstractContextManager[Any] = Client(address, set_as_default=False)
    return client
