"""What a query over stored runs must look up first."""

from datetime import date

from pamir_sql import checks, engine


def selecting(query: str) -> str:
    """The text of a query, with the selection's arguments in the place of `{selection}`."""
    return engine.statement(query).replace("{selection}", engine.statement("selection"))


def find_run(connection: engine.Connection, run: object, as_of: date | None = None) -> str:
    params = {"run": checks.text("run", run), "as_of": as_of}
    [(run_id,)] = engine.rows(connection, engine.statement("history/find_run"), params)
    return str(run_id)


def numeric_attributes(
    connection: engine.Connection, names: list[str], run_id: str | None, book: str | None = None
) -> list[bool]:
    """Whether each of these attributes is a number, in the books of a run or in a named book."""
    params = {"names": names, "run_id": run_id, "book": book}
    found = engine.rows(connection, engine.statement("history/numeric_attributes"), params)
    return [(name,) in found for name in names]
