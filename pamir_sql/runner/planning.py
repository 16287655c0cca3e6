"""From the `datasets` argument to each dataset's plan, before anything is fitted or written."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pamir_sql.catalog import check_id, dataset_info, list_datasets, load_dataset
from pamir_sql.datasets import Dataset
from pamir_sql.datasets.fit_checks import check_fit
from pamir_sql.errors import DatasetUnavailableError
from pamir_sql.protocols.refits import Plan, Refit
from pamir_sql.protocols.splits import Splits
from pamir_sql.protocols.stream import Stream
from pamir_sql.spelling import option
from pamir_sql.storage import records
from pamir_sql.storage.call_records import Loans
from pamir_sql.storage.membership import membership
from pamir_sql.storage.record import Record
from pamir_sql.storage.store import Store

BENCHMARK_MAX_N = 20_000
MOST_SCORES = 2_000_000_000


@dataclass(frozen=True)
class Planned:
    """A dataset without its features, so that 19 tables are never held at once."""

    name: str
    fingerprint: str
    loans: Loans
    plan: Plan
    opening: list[Record]
    stored_book: int | None


@dataclass(frozen=True)
class Unavailable:
    name: str
    error: DatasetUnavailableError
    opening: list[Record]


@dataclass(frozen=True)
class Fleet:
    """The datasets of a run, by name, and where they are cut."""

    sources: dict[str, str | Dataset]
    max_n: int | str | None

    @classmethod
    def checked(cls, datasets: Any, max_n: int | str | None) -> "Fleet":
        if datasets is None:
            datasets = list_datasets()
        listed = [*datasets] if _is_collection(datasets) else [datasets]
        for source in listed:
            if isinstance(source, str):
                check_id(source)
            elif not isinstance(source, Dataset):
                raise ValueError(
                    f"datasets must be ids or Datasets, not {type(source).__name__}: "
                    "wrap your own data with Dataset.from_frame or Dataset.from_file"
                )
        names = [source if isinstance(source, str) else source.name for source in listed]
        if not names:
            raise ValueError("datasets must not be empty; None means the 19 benchmark tables")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"datasets repeats {', '.join(repeated)}")
        return cls(dict(zip(names, listed, strict=True)), max_n)

    @property
    def books(self) -> list[Dataset]:
        """The datasets that were handed over, and not named by id."""
        return [source for source in self.sources.values() if isinstance(source, Dataset)]

    @property
    def size(self) -> int:
        others = sum(not _is_benchmark(source) for source in self.sources.values())
        return others + (len(list_datasets()) if others < len(self.sources) else 0)

    @property
    def longest_cut(self) -> int | None:
        return max(filter(None, map(self._cut, self.sources.values())), default=None)

    def load(self, name: str) -> Dataset:
        source = self.sources[name]
        cut = self._cut(source)
        if isinstance(source, str):
            return load_dataset(source, cut)
        return source.head(cut) if cut else source

    def plan(
        self, protocol: Stream | Splits, keep: str, store: Store
    ) -> list[Planned | Unavailable]:
        return [self._plan_one(name, protocol, keep, store) for name in self.sources]

    def _plan_one(
        self, name: str, protocol: Stream | Splits, keep: str, store: Store
    ) -> Planned | Unavailable:
        source = self.sources[name]
        cut = self._cut(source)
        try:
            dataset = self.load(name)
        except DatasetUnavailableError as error:
            return Unavailable(name, error, records.unavailable(name, cut, str(error)))
        with membership(store, dataset) as member:
            plan = protocol.plan(dataset, member.history, keep)
        if isinstance(source, Dataset):
            check_fit(source, as_stream=isinstance(protocol, Stream))
        opening = records.evaluation(dataset, cut, plan, member.book)
        loans = Loans.of(dataset, member.pos)
        return Planned(name, dataset.fingerprint, loans, plan, opening, member.book)

    def _cut(self, source: str | Dataset) -> int | None:
        cut = self.max_n
        if isinstance(cut, str):
            cut = BENCHMARK_MAX_N if _is_benchmark(source) else None
        if isinstance(source, Dataset) and source.kind == "benchmark":
            whole = dataset_info(source.name)["n_rows"]
            # A table that was cut beforehand must not pass for the reference setting.
            return len(source) if len(source) < min(cut or whole, whole) else cut
        return cut


def refuse_too_many_scores(refits: Iterable[Refit], keep: str) -> None:
    n_scores = sum(
        refit.n_scores_before(refit.scored.stop)
        if keep == "all"
        else len(refit.judged) + len(refit.arrivals)
        for refit in refits
    )
    if n_scores > MOST_SCORES:
        raise ValueError(
            f"this run would store {n_scores:,} scores, and the limit is {MOST_SCORES:,}: use "
            f"{option('keep', 'committed')}, {option('mode', 'arrival')}, rarer refits, or a "
            f"smaller {option('max_n')} or {option('n_seeds')}"
        )


def _is_collection(datasets: object) -> bool:
    return isinstance(datasets, Iterable) and not (
        isinstance(datasets, str) or hasattr(datasets, "columns")
    )


def _is_benchmark(source: str | Dataset) -> bool:
    return source in list_datasets() if isinstance(source, str) else source.kind == "benchmark"
