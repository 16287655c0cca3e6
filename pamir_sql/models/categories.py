"""Columns as categories, whose levels come from a refit's training rows alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from pamir_sql.protocols.refits import Positions

if TYPE_CHECKING:
    import polars as pl

# The columns that came as categories, each with its levels in order if it was ordered.
Categories = Mapping[str, tuple[str, ...] | None]
Codes = NDArray[np.intp]

MISSING = -1


@dataclass(frozen=True, kw_only=True)
class CategoryRules:
    """What a model needs of its categories."""

    takes_categories: bool = True
    # Whether plain text becomes categories too, but for the columns named or numbered here.
    all_text: bool = False
    free_text: tuple[str | int, ...] = ()
    # Past this many, the rarest levels count as missing.
    most_levels: int | None = None
    # Whether the levels are renamed 0, 1, 2 and so on, and whether a gap then gets a number too.
    numbered: bool = False
    fills_gaps: bool = False


@dataclass(frozen=True)
class Category:
    """A column as one refit knows it. `recoded` leads from the whole table's codes to its own."""

    levels: "pl.Series"
    is_ordered: bool
    table_codes: Codes
    recoded: Codes

    def codes(self, rows: Positions) -> Codes:
        """The place of each row's value in `levels`, or `MISSING`."""
        return self.recoded[self.table_codes[rows]]


@dataclass(frozen=True)
class Factorised:
    """A whole column as codes. It knows the levels of later loans, so no model may see it."""

    levels: "pl.Series"
    is_ordered: bool
    codes: Codes

    @classmethod
    def of(cls, column: "pl.Series", order: tuple[str, ...] | None) -> Self:
        import polars as pl

        levels = column.drop_nulls().unique().sort()
        if order is not None:
            # The order is spelt as text, also where the levels are numbers.
            places = {level: place for place, level in enumerate(order)}
            ranks = [places.get(level, len(order)) for level in levels.cast(pl.String)]
            levels = levels.gather(np.argsort(ranks, kind="stable"))
        codes = levels.to_frame("level").with_row_index("code")
        rows = column.to_frame("level").join(codes, on="level", how="left", maintain_order="left")
        filled = rows["code"].fill_null(len(levels)).to_numpy().astype(np.intp)
        return cls(levels, order is not None, filled)

    def fitted_on(self, train: Positions, rules: CategoryRules) -> Category:
        import polars as pl

        # The code after the last level's stands for a gap.
        n_codes = len(self.levels) + 1
        counts = np.bincount(self.codes[train], minlength=n_codes)[:-1]
        seen = np.flatnonzero(counts)
        commonest_first = seen[np.argsort(-counts[seen], kind="stable")]
        kept = np.sort(commonest_first[: rules.most_levels])

        recoded = np.full(n_codes, len(kept) if rules.fills_gaps else MISSING)
        recoded[kept] = np.arange(len(kept))
        if rules.numbered:
            n_levels = len(kept) + 1 if rules.fills_gaps else len(kept)
            levels = pl.Series(self.levels.name, np.arange(n_levels))
        else:
            levels = self.levels.gather(kept)
        return Category(levels, self.is_ordered, self.codes, recoded)


def factorise(
    features: "pl.DataFrame", categories: Categories, rules: CategoryRules
) -> list[Factorised]:
    """The columns that are to reach the model as categories."""
    import polars as pl

    def is_category(place: int, column: pl.Series) -> bool:
        if not rules.takes_categories or {place, column.name} & set(rules.free_text):
            return False
        return column.name in categories or (rules.all_text and column.dtype == pl.String)

    return [
        Factorised.of(column, categories.get(column.name))
        for place, column in enumerate(features)
        if is_category(place, column)
    ]
