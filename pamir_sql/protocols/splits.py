"""The i.i.d. protocol: random train/test splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pamir_sql import checks
from pamir_sql.datasets import Dataset
from pamir_sql.protocols.delay import matured
from pamir_sql.protocols.fits import LabelHistory
from pamir_sql.protocols.refits import Plan, Refit

_FIRST_SPLIT_SEED = 42
_MOST_SPLITS = 10_000


@dataclass(frozen=True)
class Splits:
    """The i.i.d. protocol: each random split is one refit."""

    protocol: ClassVar[str] = "iid"

    train_frac: float
    n_seeds: int

    @classmethod
    def checked(
        cls, books: Sequence[Dataset], *, train_frac: object = 0.7, n_seeds: object = 5
    ) -> Self:
        return cls(
            checks.fraction("train_frac", train_frac),
            checks.whole("n_seeds", n_seeds, most=_MOST_SPLITS),
        )

    @staticmethod
    def options_of(run: Mapping[str, Any]) -> dict[str, Any]:
        """The options that would give a stored run's settings."""
        return {"train_frac": run["train_frac"], "n_seeds": run["n_seeds"]}

    def settings(self) -> dict[str, Any]:
        return dict(vars(self))

    def plan(self, dataset: Dataset, history: LabelHistory, keep: str) -> Plan:
        """A random split ignores time, and so what was known when. All its scores count."""
        n = matured(dataset)
        train_n = int(n * self.train_frac)
        refits = [
            Refit(
                index=split,
                train=range(train_n),
                scored=range(train_n, n),
                judged=range(train_n, n),
                arrivals=range(0),
                shuffle_seed=_FIRST_SPLIT_SEED + split,
            )
            for split in range(self.n_seeds if train_n else 0)
        ]
        return Plan(refits)
