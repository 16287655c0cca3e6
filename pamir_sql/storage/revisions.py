"""What an export changes of what a book has recorded. What was first recorded stands."""

from dataclasses import dataclass

import polars as pl

from pamir_sql.datasets.exports import Export
from pamir_sql.names import counted, listing
from pamir_sql.spelling import option
from pamir_sql.tables.cells import as_text

_EXAMPLES = 3


@dataclass(frozen=True)
class Revision:
    """One fact about each of an export's loans. Where it `is_changed`, the `offered` one wins."""

    ids: pl.Series
    recorded: pl.Series
    offered: pl.Series
    is_changed: pl.Series
    is_not_applied: pl.Series

    @property
    def values(self) -> pl.Series:
        return self.offered.zip_with(self.is_changed, self.recorded)

    @property
    def n_not_applied(self) -> int:
        return int(self.is_not_applied.sum())

    @property
    def examples(self) -> str:
        rows = self.is_not_applied.arg_true().head(_EXAMPLES)
        shown = (_shown(each.gather(rows)) for each in (self.ids, self.recorded, self.offered))
        return "; ".join(
            f"{id} keeps {old}, not {new}" for id, old, new in zip(*shown, strict=True)
        )


def revise(
    ids: pl.Series,
    recorded: pl.Series,
    offered: pl.Series,
    *,
    overrule: bool,
    is_withdrawn: pl.Series | None = None,
) -> Revision:
    """A null that is `offered` is no news, unless the fact `is_withdrawn`, as by a cure."""
    is_stated = offered.is_not_null()
    if is_withdrawn is not None:
        is_stated |= is_withdrawn
    differs = is_stated & offered.ne_missing(recorded)
    is_changed = differs if overrule else differs & recorded.is_null()
    return Revision(ids, recorded, offered, is_changed, differs & ~is_changed)


def revise_loans(
    export: Export, stored: pl.DataFrame, recorded: pl.DataFrame, *, restate: bool
) -> dict[str, Revision]:
    """The revision of each column of `_loans`.

    `stored` has a row for each loan of the book, and `recorded` for each of the export.
    """
    loans = export.loans
    is_cured = loans["is_default"].eq_missing(False)
    revisions = {
        fact: revise(
            loans["id"],
            recorded[fact],
            loans[fact],
            # Recoveries come in for years.
            overrule=restate or fact == "loss",
            is_withdrawn=is_cured if fact == "default_time" else None,
        )
        for fact in ("time", "default_time", "exposure", "loss")
    }
    _refuse_respelt_ids(export, stored, recorded["pos"])
    _refuse_bad_dates(export, revisions["time"].values, revisions["default_time"].values)
    if "exposure" in export.form.columns:
        # A book that gains amounts needs them for the loans that this export does not name too.
        known = stored.filter(pl.col("exposure").is_null()).join(loans, on="id", how="anti")
        ids = loans["id"].filter(revisions["exposure"].values.is_null()).append(known["id"])
        _refuse(export, ids, "no amount lent for {}", _fill_in(export, "exposure"))
    return revisions


def _refuse_respelt_ids(export: Export, stored: pl.DataFrame, pos: pl.Series) -> None:
    """A spreadsheet drops leading zeros, which would put each such loan in the book twice."""
    new = export.loans.select("id", "time").filter(pos.is_null())
    new = new.filter(pl.col("time") <= stored["time"].max()) if stored.height else new.clear()
    if new.is_empty():
        return
    absent = stored.select("id", "time", "pos").filter(~pl.col("pos").is_in(pos.implode()))
    likeness = [pl.col("id").str.strip_chars_start("0").str.to_lowercase(), pl.col("time")]
    twins = new.join(absent, on=likeness, coalesce=False, maintain_order="left")
    if twins.height:
        way_out = f"The book has {twins['id_right'][0]!r}, of the same date: write the ids alike."
        _refuse(export, twins["id"], "another spelling of the id of {}", way_out)


def _refuse_bad_dates(export: Export, time: pl.Series, default_time: pl.Series) -> None:
    """The export alone cannot settle these, since the book may know the dates."""
    ids, is_default = export.loans["id"], export.loans["is_default"]
    _refuse(
        export,
        ids.filter(time.is_null()),
        "no origination date for {} that the book lacks",
        _fill_in(export, "time"),
    )
    _refuse(
        export,
        ids.filter(is_default & default_time.is_null()),
        "no date for the default of {}",
        _fill_in(export, "outcome_time"),
    )
    _refuse(
        export,
        ids.filter(default_time.dt.date() < time.dt.date()),
        "a date that would put the default of {} before the origination",
        f"Correct it or, if the book is wrong, give both dates and {option('restate', True)}.",
    )


def _fill_in(export: Export, role: str) -> str:
    return f"Fill in {export.form.columns[role]!r}, or name the right column in {option(role)}."


def _refuse(export: Export, ids: pl.Series, problem: str, way_out: str) -> None:
    """`problem` has a place for the number of loans."""
    if len(ids):
        raise ValueError(
            f"{export.source} has {problem.format(counted(len(ids), 'loan'))}, such as "
            f"{listing(map(repr, ids.head(_EXAMPLES)))}. {way_out}"
        )


def _shown(values: pl.Series) -> list[str]:
    if values.dtype == pl.String:
        return [repr(value[:60]) for value in values]
    texts = as_text(values).str.strip_suffix(".000000").str.strip_suffix(" 00:00:00")
    return texts.fill_null("none").to_list()
