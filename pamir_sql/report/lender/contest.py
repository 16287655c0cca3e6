"""The runs on one own book: which is the champion, and which of the others does best against it."""

from functools import cached_property
from typing import Any

from pamir_sql.report.document import Model, Row
from pamir_sql.report.reader import Reader, grouped
from pamir_sql.report.runs import Palette, trouble_with


class Contest:
    """Each of `runs` has its `entry` on this book. Figures are read when they are first needed.

    Without a champion, the run with the highest Gini stands in for one.
    """

    def __init__(
        self, reader: Reader, palette: Palette, runs: list[Row], champion_id: str | None
    ) -> None:
        self.reader, self._palette = reader, palette
        self.runs = {run["run_id"]: run for run in runs}
        self._entry = runs[-1]["entry"]
        self.name: str = self._entry["dataset"]
        self.set_aside = {run["run_id"]: why for run in runs if (why := _why_set_aside(run))}
        self._contenders = [run for run in runs if run["run_id"] not in self.set_aside]
        self._incumbent = self._find_incumbent(champion_id)

    def prepare(self) -> None:
        """Read what all parts need, before they are written side by side."""
        # Without a champion, the scores must first show which run stands in for one.
        if not self.has_champion:
            self.reader.together(lambda: self.scores, lambda: self.book)
        self.reader.together(lambda: self.models, lambda: self.scores, lambda: self.book)

    @property
    def has_champion(self) -> bool:
        return self._incumbent is not None

    @property
    def is_backtest(self) -> bool:
        return any(run["entry"]["is_backtest"] for run in self._contenders)

    @cached_property
    def champion(self) -> Row | None:
        def gini(run: Row) -> float:
            figure = self.scores[run["run_id"]]["gini"]
            return -1 if figure is None else float(figure)

        return self._incumbent or max(self._contenders, key=gini, default=None)

    @cached_property
    def challengers(self) -> list[Row]:
        """Each one's comparison with the champion, the best first."""
        others = [run["run_id"] for run in self._contenders if run is not self.champion]
        if not self.champion or not others:
            return []
        return self.ask(
            "challengers",
            challengers=others,
            champion=self.champion["run_id"],
            data_key=self._entry["data_key"],
        )

    @property
    def tested(self) -> list[Row]:
        return [row for row in self.challengers if row["verdict"]]

    @property
    def best(self) -> Row | None:
        """The comparison that the headline is about."""
        return next(iter(self.tested), None)

    @property
    def featured(self) -> list[Row]:
        """The champion, and its best challenger if there is one."""
        if not self.champion:
            return []
        return [self.champion, self.runs[self.best["run_id"]]] if self.best else [self.champion]

    @cached_property
    def models(self) -> dict[str, Model]:
        """By run_id: the champion, the challengers from the best, and those set aside."""
        first = [run["run_id"] for run in (*self.featured, *self.challengers)]
        in_order = [self.runs[run_id] for run_id in dict.fromkeys([*first, *self.runs])]
        return self._palette.models(in_order, self._incumbent)

    def label(self, run: Row) -> str:
        return self.models[run["run_id"]].label

    @cached_property
    def scores(self) -> dict[str, Row]:
        """By run_id, the `validate` figures of each run on all of its own loans."""
        rows = self.ask("scores", run_ids=[run["run_id"] for run in self._contenders])
        return {row["run_id"]: row for row in self._on_this_book(rows)}

    @cached_property
    def book(self) -> Row:
        [book] = self.ask("book", book=self._entry["book"])
        return book | {"id": self._entry["book"]}

    @cached_property
    def curves(self) -> list[tuple[Model, list[Row]]]:
        return self._by_model(self.ask("curves", **self.pair, data_key=self._entry["data_key"]))

    @cached_property
    def cutoffs(self) -> list[Row]:
        """Side `a` is the challenger, and `b` the champion."""
        dataset = self.featured[-1]["entry"]["dataset"]
        return self.attempt("The cut-offs", "cutoffs", **self.pair, dataset=dataset)

    @property
    def pair(self) -> dict[str, str]:
        """A champion with no challenger is paired with itself."""
        return {"champion": self.featured[0]["run_id"], "challenger": self.featured[-1]["run_id"]}

    def segments(self, attribute: str) -> list[Row]:
        params = {"attribute": attribute, "data_key": self._entry["data_key"], **self.pair}
        return self.attempt(f"The segments by {attribute}", "segments", **params)

    def series(self, what: str, query: str, **params: Any) -> list[tuple[Model, list[Row]]]:
        """The rows of a query over `$run_ids`, for each featured run."""
        run_ids = [run["run_id"] for run in self.featured]
        rows = self.attempt(what, query, run_ids=run_ids, **params)
        return self._by_model(self._on_this_book(rows))

    def ask(self, query: str, **params: Any) -> list[Row]:
        return self.reader.ask(f"lender/{query}", as_of=self.reader.as_of, **params)

    def attempt(self, what: str, query: str, **params: Any) -> list[Row]:
        what = f"{what} of {self.name}"
        return self.reader.attempt(what, f"lender/{query}", as_of=self.reader.as_of, **params)

    def _by_model(self, rows: list[Row]) -> list[tuple[Model, list[Row]]]:
        by_run = grouped(rows, "run_id")
        return [(self.models[run["run_id"]], by_run[run["run_id"]]) for run in self.featured]

    def _on_this_book(self, rows: list[Row]) -> list[Row]:
        """A run may have had other datasets too."""
        return [r for r in rows if r["dataset"] == self.runs[r["run_id"]]["entry"]["dataset"]]

    def _find_incumbent(self, champion_id: str | None) -> Row | None:
        if champion_id in self.runs:
            if why := self.set_aside.get(champion_id):
                raise ValueError(f"{self.runs[champion_id]['model']} cannot be the champion: {why}")
            return self.runs[champion_id]
        # A blend may count as an import, but it is not the score in production.
        imports = [
            run for run in self.runs.values() if run["protocol"] == "import" and not run["parents"]
        ]
        # If the first import was made again, the new one takes its place.
        namesakes = (run for run in reversed(imports) if run["model"] == imports[0]["model"])
        return next((run for run in namesakes if run["run_id"] not in self.set_aside), None)


def contests(
    reader: Reader, palette: Palette, runs: list[Row], champion_id: str | None
) -> list[Contest]:
    """One for each own book: first the named champion's, then that with the most runs."""
    entrants = [
        run | {"entry": entry, "data_key": entry["data_key"]}
        for run in sorted(runs, key=lambda run: (run["started_at"], run["run_id"]))
        for entry in run["entries"]
        if entry["is_for_lender"]
    ]
    books = grouped(entrants, "data_key").values()
    found = [Contest(reader, palette, book, champion_id) for book in books]
    return sorted(found, key=lambda each: (champion_id not in each.runs, -len(each.runs)))


def _why_set_aside(run: Row) -> str | None:
    if run["entry"]["row_independent"] is False:
        return "it read later loans when it scored earlier ones"
    if run["is_repeated"]:
        return "it was run again later"
    return trouble_with(run, run["entry"])
