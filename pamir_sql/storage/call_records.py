"""Model calls as the records of their refits and scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql.datasets import Dataset
from pamir_sql.protocols.refits import Call, Labels
from pamir_sql.storage.record import Record

_REFIT_COLUMNS = {
    "refit": pl.Int32,
    "refit_date": pl.Date,
    "train_start": pl.Int32,
    "train_stop": pl.Int32,
    "train_until": pl.Datetime,
    "train_n": pl.Int32,
    "train_defaults": pl.Int32,
    "first_arrival": pl.Int32,
    "error": pl.String,
    "seconds": pl.Float64,
    "row_independent": pl.Boolean,
}


@dataclass(frozen=True)
class Loans:
    """What a refit's record says of the rows of its dataset. A stored book has its own `pos`."""

    y: Labels
    wall_time: NDArray[np.datetime64] | None
    pos: NDArray[np.int32]

    @classmethod
    def of(cls, dataset: Dataset, pos: NDArray[np.int32] | None) -> Self:
        wall_time = None if dataset.wall_time is None else dataset.wall_time.to_numpy()
        places = np.arange(len(dataset), dtype=np.int32) if pos is None else pos
        return cls(dataset.y, wall_time, places)


def calls(dataset: str, loans: Loans, made: list[Call], keep: str) -> list[Record]:
    """The refits, their committed scores and, if they are kept, the superseded ones."""
    made = sorted(made, key=lambda call: call.refit.index)
    stretches = [stretch for call in made for stretch in _stretches(call, loans)]
    committed = [stretch for stretch in stretches if stretch.is_committed]
    superseded = [stretch for stretch in stretches if not stretch.is_committed]
    tables = {"refits": pl.DataFrame([_refit(call, loans) for call in made], _REFIT_COLUMNS)}
    if committed:
        tables["committed"] = _stacked(committed, "refit", "train_n", "counts", "on_arrival")
    if superseded and keep == "all":
        tables["superseded"] = _stacked(superseded, "refit")
    return [Record(kind, {"dataset": dataset}, rows) for kind, rows in tables.items()]


def _refit(call: Call, loans: Loans) -> dict[str, Any]:
    refit = call.refit
    labels = refit.labels(loans.y)
    row = {
        "refit": refit.index,
        "refit_date": refit.day,
        "train_n": len(labels),
        "train_defaults": int(np.count_nonzero(labels)),
        "error": call.error,
        "seconds": call.seconds,
        "row_independent": call.row_independent,
    }
    if refit.shuffle_seed is None:
        train, _ = refit.positions()
        trained = loans.pos[train]
        row |= {
            "train_start": trained.min(),
            "train_stop": trained.max() + 1,
            "train_until": None if loans.wall_time is None else loans.wall_time[train].max().item(),
            "first_arrival": loans.pos[refit.arrivals.start],
        }
    return row


@dataclass(frozen=True)
class _Stretch:
    """Neighbouring scores of one refit that play the same part."""

    refit: np.int32
    train_n: np.int32
    counts: bool
    on_arrival: bool
    pos: Any
    score: Any

    @property
    def is_committed(self) -> bool:
        return self.counts or self.on_arrival


def _stretches(call: Call, loans: Loans) -> Iterator[_Stretch]:
    if call.scores is None:
        return
    refit = call.refit
    pos = loans.pos[refit.positions()[1]]
    spans = [span for span in (refit.scored, refit.judged, refit.arrivals) if span]
    edges = sorted({edge for span in spans for edge in (span.start, span.stop)})
    for start, stop in pairwise(edges):
        part = slice(refit.n_scores_before(start), refit.n_scores_before(stop))
        yield _Stretch(
            refit=np.int32(refit.index),
            train_n=np.int32(refit.train_n),
            counts=start in refit.judged,
            on_arrival=start in refit.arrivals,
            pos=pos[part],
            score=call.scores[part],
        )


def _stacked(stretches: list[_Stretch], *shared: str) -> pl.DataFrame:
    """A row for each score, with the `shared` fields of its stretch."""
    lengths = [len(stretch.pos) for stretch in stretches]

    def of_each(name: str) -> list[Any]:
        return [getattr(stretch, name) for stretch in stretches]

    repeated = {name: np.repeat(of_each(name), lengths) for name in shared}
    joined = {name: np.concatenate(of_each(name)) for name in ("pos", "score")}
    return pl.DataFrame(repeated | joined)
