"""Taking an export into a stored book, in one transaction."""

import json
from dataclasses import asdict, dataclass

import polars as pl

from pamir_sql import engine
from pamir_sql.datasets.exports import Export
from pamir_sql.names import counted, listing
from pamir_sql.spelling import option
from pamir_sql.storage.revisions import Revision, revise, revise_loans


def take_in(
    connection: engine.Connection,
    name: str,
    export: Export,
    *,
    restate: bool,
    outcomes_complete: bool | None,
) -> tuple[pl.DataFrame, list[str]]:
    """One row, with the counts of the export's loans and the book's new state, and the warnings."""
    with engine.transaction(connection):
        _describe(connection, name, export)
        load = _Load(connection, name, export, restate=restate)
        return load.apply(outcomes_complete), load.notes


def _describe(connection: engine.Connection, name: str, export: Export) -> None:
    form = export.form
    description = {
        "name": name,
        "options": json.dumps(asdict(form)),
        "horizon": form.horizon,
        "has_exposure": "exposure" in form.columns,
        "has_loss": "loss" in form.columns,
        "attributes": [
            {"name": attribute, "is_number": kind in ("number", None)}
            for attribute, kind in form.attributes.items()
        ],
    }
    engine.script(connection, "books/describe", description)


class _Load:
    def __init__(
        self, connection: engine.Connection, name: str, export: Export, *, restate: bool
    ) -> None:
        self.connection, self.export, self.restate = connection, export, restate
        self.notes = list(export.notes)
        self.differences: list[str] = []
        self.n_not_applied = 0
        # Loans of this same day are not earlier ones, or a repeated export would report outcomes.
        [(self.book, self.n_loans, self.n_earlier)] = engine.rows(
            connection, engine.statement("books/size"), {"name": name, "as_of": export.as_of}
        )

    def apply(self, outcomes_complete: bool | None) -> pl.DataFrame:
        pos, is_changed = self._write_loans()
        is_new = pos >= self.n_loans
        is_changed |= self._write_attributes(pos)
        if is_new.any():
            self._note_lacking_attributes()
        reports_outcomes = self._reports_outcomes(pos, outcomes_complete)
        self._add_load(reports_outcomes=reports_outcomes, has_changes=is_changed.any())
        self._note_differences()
        return self._read(
            "loaded",
            n_new=is_new.sum(),
            n_changed=(is_changed & ~is_new).sum(),
            n_unchanged=(~is_changed).sum(),
            n_not_applied=self.n_not_applied,
        )

    def _write_loans(self) -> tuple[pl.Series, pl.Series]:
        """Gives the `pos` of each of the export's loans, and whether it got a new row."""
        stored = self._read("loans")
        recorded = self.export.loans.select("id").join(
            stored, on="id", how="left", maintain_order="left"
        )
        revisions = revise_loans(self.export, stored, recorded, restate=self.restate)
        loans = recorded.with_columns(**{fact: it.values for fact, it in revisions.items()})
        place_among_new = pl.when(pl.col("pos").is_null()).then("time").rank("ordinal") - 1
        loans = loans.with_columns(
            pl.coalesce("pos", self.n_loans + place_among_new).cast(pl.Int32)
        )
        is_changed = pl.DataFrame({fact: it.is_changed for fact, it in revisions.items()})
        has_new_row = is_changed.select(pl.any_horizontal(pl.all())).to_series()
        self._write("revise_loans", loans.filter(has_new_row))
        for fact, revision in revisions.items():
            role = "outcome_time" if fact == "default_time" else fact
            self._count_differences(self.export.form.columns.get(role, role), revision)
        return loans["pos"], has_new_row

    def _write_attributes(self, pos: pl.Series) -> pl.Series:
        """One at a time, which bounds the memory. Gives whether each loan got a new value."""
        export = self.export
        is_changed = pl.repeat(False, len(pos), eager=True)
        n_positions = self.n_loans + int((pos >= self.n_loans).sum())
        for place, name in enumerate(export.form.attributes, start=1):
            if name not in export.attributes or not (offered := export.attributes[name]()).count():
                continue
            column = "number" if offered.dtype.is_numeric() else "text"
            stored = self._read(f"{column}s", attribute=place)
            # A join in place of this would take most of a load's time.
            by_pos = offered.clear(n_positions).scatter(stored["pos"], stored[column])
            recorded = by_pos.gather(pos)
            revision = revise(export.loans["id"], recorded, offered, overrule=self.restate)
            rows = pl.DataFrame({"pos": pos, column: offered}).filter(revision.is_changed)
            self._write("revise_attribute", rows, attribute=place, restate=self.restate)
            self._count_differences(name, revision)
            is_changed |= revision.is_changed
        return is_changed

    def _reports_outcomes(self, pos: pl.Series, outcomes_complete: bool | None) -> bool:
        if not self.n_loans:
            return True
        if outcomes_complete is False or not (pos < self.n_earlier).any():
            return bool(outcomes_complete)
        if self.export.loans["is_default"].count():
            return True
        problem = f"{self.export.source} has no status in {self.export.form.columns['target']!r}"
        way_out = f"If that column has a new name, give it in {option('target')}."
        if outcomes_complete:
            raise ValueError(f"{problem}, so its outcomes cannot be complete. {way_out}")
        self.notes.append(f"{problem}, so it matures no loan. {way_out}")
        return False

    def _add_load(self, *, reports_outcomes: bool, has_changes: bool) -> None:
        params = {
            "book": self.book,
            "as_of": self.export.as_of,
            "reports_outcomes": reports_outcomes,
            "has_changes": has_changes,
            "n_left_out": self.export.n_left_out,
        }
        if engine.rows(self.connection, engine.statement("books/add_load"), params):
            engine.script(self.connection, "books/judge_again", params)

    def _count_differences(self, column: str, revision: Revision) -> None:
        if n := revision.n_not_applied:
            self.n_not_applied += n
            self.differences.append(f"  {column!r} of {counted(n, 'loan')}: {revision.examples}")

    def _note_differences(self) -> None:
        if self.differences:
            heading = f"{self.export.source} differs from what was first recorded, which stands:"
            way_out = f"If the export is right, load it again with {option('restate', True)}."
            self.notes.append("\n".join([heading, *self.differences, way_out]))

    def _note_lacking_attributes(self) -> None:
        export = self.export
        if lacking := [name for name in export.form.attributes if name not in export.attributes]:
            self.notes.append(
                f"{export.source} has no column {listing(map(repr, lacking))}, so the new loans "
                "have no value there. A later export can fill it in."
            )

    def _read(self, query: str, **params: object) -> pl.DataFrame:
        sql = engine.statement(f"books/{query}")
        return engine.frame(self.connection, sql, {"book": self.book, **params})

    def _write(self, script: str, rows: pl.DataFrame, **params: object) -> None:
        if rows.height:
            incoming = _Lent(rows.sort("pos"))
            self.connection.register("incoming", incoming)
            dated = {"book": self.book, "as_of": self.export.as_of, **params}
            engine.script(self.connection, f"books/{script}", dated)
            del incoming.rows


@dataclass
class _Lent:
    """Rows that can be taken back: DuckDB holds all that is registered until the commit."""

    rows: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.rows.__arrow_c_stream__(requested_schema)
