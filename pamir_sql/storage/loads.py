"""Taking an export into a stored book, in one transaction."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from pamir_sql import engine
from pamir_sql.datasets.exports import Export
from pamir_sql.names import counted, listing
from pamir_sql.spelling import option
from pamir_sql.storage.revisions import Revision, revise, revise_loans

_ROLE_OF = {"default_time": "outcome_time"}


@dataclass
class Load:
    """Call `apply` once. It leaves in `notes` what the user should be told."""

    connection: engine.Connection
    name: str
    export: Export
    restate: bool
    outcomes_complete: bool | None
    notes: list[str] = field(default_factory=list)
    _params: dict[str, Any] = field(default_factory=dict)
    _differences: dict[str, tuple[int, str]] = field(default_factory=dict)

    def apply(self) -> pl.DataFrame:
        """One row, with the counts of the export's loans and the book's new state."""
        with engine.transaction(self.connection):
            n_loans, n_earlier = self._describe_book()
            pos, is_changed = self._write_loans(n_loans)
            is_new = pos >= n_loans
            is_changed |= self._write_attributes(pos, has_new_loans=is_new.any())
            reports_outcomes = self._reports_outcomes(pos, n_earlier)
            self._finish(reports_outcomes=reports_outcomes, has_changes=is_changed.any())
            counts = {
                "n_new": is_new.sum(),
                "n_changed": (is_changed & ~is_new).sum(),
                "n_unchanged": (~is_changed).sum(),
                "n_not_applied": sum(n for n, _ in self._differences.values()),
            }
            self._note_differences()
            return self._read("loaded", **counts)

    def _describe_book(self) -> tuple[int, int]:
        """Gives how many loans the book has, and how many it had before this day."""
        form = self.export.form
        description = {
            "name": self.name,
            "options": json.dumps(asdict(form)),
            "horizon": form.horizon,
            "has_exposure": "exposure" in form.columns,
            "has_loss": "loss" in form.columns,
            "attributes": [
                {"name": name, "is_number": is_number is not False}
                for name, is_number in form.attributes.items()
            ],
        }
        engine.script(self.connection, "books/describe", description)
        self._params = {"as_of": self.export.as_of}
        book, n_loans, n_earlier = self._read("size", name=self.name).row(0)
        self._params["book"] = book
        return n_loans, n_earlier

    def _write_loans(self, n_loans: int) -> tuple[pl.Series, pl.Series]:
        """Gives the `pos` of each of the export's loans, and whether it got a new row."""
        ids = self.export.loans.select("id")
        recorded = ids.join(self._read("loans"), on="id", how="left", maintain_order="left")
        revisions = revise_loans(self.export, recorded, restate=self.restate)
        for fact, revision in revisions.items():
            self._count_differences(
                self.export.form.columns.get(_ROLE_OF.get(fact, fact)), revision
            )
        place_among_new = pl.when(pl.col("pos").is_null()).then("time").rank("ordinal")
        loans = recorded.with_columns(
            **{fact: revision.values for fact, revision in revisions.items()}
        ).with_columns(pl.coalesce("pos", place_among_new + n_loans - 1).cast(pl.Int32))
        is_changed = pl.select(
            pl.any_horizontal(
                revision.is_changed.alias(fact) for fact, revision in revisions.items()
            )
        ).to_series()
        self._append("revise_loans", loans.filter(is_changed))
        return loans["pos"], is_changed

    def _write_attributes(self, pos: pl.Series, *, has_new_loans: bool) -> pl.Series:
        """One at a time, which bounds the memory. Gives whether each loan got a new value."""
        export = self.export
        is_changed = pl.repeat(False, len(pos), eager=True)
        for place, name in enumerate(export.form.attributes, start=1):
            offered = export.attributes.get(name)
            if offered is None or not offered.count():
                continue
            kind = "number" if offered.dtype.is_numeric() else "text"
            recorded = _at(pos, *self._read(f"{kind}s", attribute=place))
            revision = revise(export.loans["id"], recorded, offered, overrule=self.restate)
            self._count_differences(name, revision)
            rows = pl.DataFrame({"pos": pos, kind: revision.values}).filter(revision.is_changed)
            self._append("revise_attribute", rows, attribute=place, restate=self.restate)
            is_changed |= revision.is_changed
        lacking = [name for name in export.form.attributes if name not in export.attributes]
        if lacking and has_new_loans:
            self.notes.append(
                f"{export.source} has no column {listing(map(repr, lacking))}, so the new loans "
                "have no value there. A later export can fill it in."
            )
        return is_changed

    def _reports_outcomes(self, pos: pl.Series, n_earlier: int) -> bool:
        """Loans of this same day are not earlier ones, or a repeated export would differ."""
        if not n_earlier:
            return True
        names_earlier_loans = (pos < n_earlier).any()
        if self.outcomes_complete is False or not names_earlier_loans:
            return bool(self.outcomes_complete)
        if self.export.loans["is_default"].count():
            return True
        problem = f"{self.export.source} has no status in {self.export.form.columns['target']!r}"
        way_out = f"If that column has a new name, give it in {option('target')}."
        if self.outcomes_complete:
            raise ValueError(f"{problem}, so its outcomes cannot be complete. {way_out}")
        self.notes.append(f"{problem}, so it matures no loan. {way_out}")
        return False

    def _finish(self, *, reports_outcomes: bool, has_changes: bool) -> None:
        facts = {"reports_outcomes": reports_outcomes, "has_changes": has_changes}
        if self._read("add_load", **facts, n_left_out=self.export.n_left_out).height:
            engine.script(self.connection, "books/judge_again", self._params)

    def _count_differences(self, column: str | None, revision: Revision) -> None:
        if revision.n_not_applied:
            self._differences[str(column)] = revision.n_not_applied, revision.examples

    def _note_differences(self) -> None:
        if self._differences:
            lines = [
                f"  {column!r} of {counted(n, 'loan')}: {examples}"
                for column, (n, examples) in self._differences.items()
            ]
            heading = f"{self.export.source} differs from what was first recorded, which stands:"
            way_out = f"If the export is right, load it again with {option('restate', True)}."
            self.notes.append("\n".join([heading, *lines, way_out]))

    def _read(self, query: str, **params: Any) -> pl.DataFrame:
        sql = engine.statement(f"books/{query}")
        named = {name: it for name, it in (self._params | params).items() if f"${name}" in sql}
        return engine.frame(self.connection, sql, named)

    def _append(self, script: str, rows: pl.DataFrame, **params: Any) -> None:
        if rows.height:
            self.connection.register("incoming", rows.sort("pos").to_arrow())
            engine.script(self.connection, f"books/{script}", self._params | params)


def _at(wanted: pl.Series, pos: pl.Series, values: pl.Series) -> pl.Series:
    """The value at each `wanted` position, or null. A join would take most of a load's time."""
    none = len(values)
    row_of = np.full(max(wanted.to_numpy().max(), pos.to_numpy().max(initial=0)) + 1, none, "u4")
    row_of[pos.to_numpy()] = np.arange(none)
    return values.extend_constant(None, 1).rechunk().gather(row_of[wanted.to_numpy()])
