"""From the arguments of `report` to its file."""

import os
from collections.abc import Iterable
from datetime import UTC, date, datetime
from pathlib import Path

from pamir_sql.names import as_names, counted
from pamir_sql.open_files import is_database
from pamir_sql.report import benchmark, lender, provenance
from pamir_sql.report.document import Document, Row
from pamir_sql.report.lender.contest import Contest, contests
from pamir_sql.report.lender.verdict import headline
from pamir_sql.report.page import as_page
from pamir_sql.report.reader import Reader
from pamir_sql.report.runs import Palette, chosen_runs
from pamir_sql.report.workbook import as_workbook
from pamir_sql.spelling import option
from pamir_sql.storage.store import Store

_FORMS = {".html": as_page, ".htm": as_page, ".xlsx": as_workbook}

Names = str | Iterable[str] | None


def write_report(
    store: Store,
    path: str | os.PathLike[str],
    runs: Names,
    *,
    champion: str | None,
    as_of: date | None,
    verbose: bool,
) -> Path:
    target = Path(path).expanduser().resolve()
    if is_database(target):
        raise ValueError(f"{target} is a DuckDB file, and was left as it is: give another path")
    if target.suffix.lower() not in _FORMS:
        raise ValueError(f"the report's path must end in .html or .xlsx; got {os.fspath(path)!r}")
    # Held throughout, so that no load lands between two figures.
    with store.reading() as connection:
        reader = Reader(connection, as_of, verbose=verbose)
        document = _document(reader, store.path.name, runs, champion)
    reader.say(f"writing {target.name}")
    content = _FORMS[target.suffix.lower()](document)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)
    return target


def first_verdict(store: Store, runs: Names, *, champion: str | None, as_of: date | None) -> str:
    with store.reading() as connection:
        _, books = _chosen(Reader(connection, as_of, verbose=False), Palette(), runs, champion)
        if not books:
            raise ValueError("a verdict needs a run or an import on a loan book of your own")
        return headline(books[0])


def _chosen(
    reader: Reader, palette: Palette, runs: Names, champion: str | None
) -> tuple[list[Row], list[Contest]]:
    names = None if runs is None else as_names(runs)
    if names == ():
        raise ValueError("runs must not be an empty list; None means all runs")
    champion_id = None if champion is None else reader.run_id(champion)
    chosen = chosen_runs(reader, names, champion_id)
    books = contests(reader, palette, chosen, champion_id)
    if champion_id and not any(champion_id in book.runs for book in books):
        raise ValueError(
            f"{option('champion', champion)} must be an import, or a run through time, on a loan "
            "book of your own"
        )
    return chosen, books


def _document(reader: Reader, warehouse: str, names: Names, champion: str | None) -> Document:
    palette = Palette()
    runs, books = _chosen(reader, palette, names, champion)
    reader.expect(len(runs))
    reader.say(f"reading {counted(len(runs), 'run')}")
    chapters = [lender.chapter(book) for book in books]
    others = [
        run
        for run in runs
        if not run["entries"] or not all(entry["is_for_lender"] for entry in run["entries"])
    ]
    appendix = []
    if others:
        cohorts, settings = benchmark.chapters(reader, palette, others)
        chapters += cohorts
        appendix.append(settings)
    if runs and ((failures := provenance.failures(reader, runs)).blocks or others):
        appendix.insert(0, failures)
    if reader.omissions:
        appendix.append(provenance.omissions(reader))
    return Document(warehouse, len(runs), datetime.now(UTC), chapters, appendix)
