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
    """One fact about each of an export's loans: its `values` from now on, and which are new."""

    values: pl.Series
    is_changed: pl.Series
    n_not_applied: int
    examples: str


def revise(
    ids: pl.Series,
    recorded: pl.Series,
    offered: pl.Series,
    *,
    overrule: bool,
    is_stated: pl.Series | None = None,
) -> Revision:
    """A null that is `offered` is no news, unless it `is_stated`, as a cure is."""
    is_stated = offered.is_not_null() if is_stated is None else is_stated
    differs = is_stated & offered.ne_missing(recorded)
    is_changed = differs if overrule else differs & recorded.is_null()
    not_applied = (differs & ~is_changed).arg_true()
    shown = (_shown(each.gather(not_applied.head(_EXAMPLES))) for each in (ids, recorded, offered))
    examples = "; ".join(
        f"{id} keeps {old}, not {new}" for id, old, new in zip(*shown, strict=True)
    )
    return Revision(offered.zip_with(is_changed, recorded), is_changed, len(not_applied), examples)


def _shown(values: pl.Series) -> list[str]:
    if values.dtype == pl.String:
        return [repr(value[:60]) for value in values]
    texts = as_text(values).str.strip_suffix(".000000").str.strip_suffix(" 00:00:00")
    return texts.fill_null("none").to_list()


def revise_loans(export: Export, recorded: pl.DataFrame, *, restate: bool) -> dict[str, Revision]:
    """The revision of each column of `_loans`. `recorded` has a row for each of the export's."""
    loans = export.loans
    is_stated = {"default_time": loans["default_time"].is_not_null() | ~loans["is_default"]}
    revisions = {
        fact: revise(
            loans["id"],
            recorded[fact],
            loans[fact],
            # Recoveries come in for years.
            overrule=restate or fact == "loss",
            is_stated=is_stated[fact].fill_null(False) if fact in is_stated else None,
        )
        for fact in ("time", "default_time", "exposure", "loss")
    }
    _refuse_incomplete(export, {fact: revision.values for fact, revision in revisions.items()})
    return revisions


def _refuse_incomplete(export: Export, revised: dict[str, pl.Series]) -> None:
    """The checks that an export alone cannot settle, since the book may know the rest."""

    def refuse(is_bad: pl.Series, problem: str, way_out: str) -> None:
        if is_bad.any():
            ids = export.loans["id"].filter(is_bad)
            raise ValueError(
                f"{export.source} has {counted(len(ids), 'loan')} {problem}, such as "
                f"{listing(map(repr, ids.head(_EXAMPLES)))}. {way_out}"
            )

    def fill(role: str) -> str:
        return f"Fill in {export.form.columns[role]!r}, or name its column in {option(role)}."

    time, default_time = revised["time"], revised["default_time"]
    refuse(time.is_null(), "that the book lacks, with no origination date", fill("time"))
    is_undated = export.loans["is_default"] & default_time.is_null()
    refuse(is_undated, "in default with no date for it", fill("outcome_time"))
    refuse(
        default_time.dt.date() < time.dt.date(),
        "whose default would be before the origination",
        f"Correct it or, if the book is wrong, give both dates and {option('restate', True)}.",
    )
    if "exposure" in export.form.columns:
        refuse(revised["exposure"].is_null(), "with no amount lent", fill("exposure"))
