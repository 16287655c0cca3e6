"""Several files as one table, with their columns matched by name."""

import warnings
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import polars as pl

from pamir_sql.names import listing, plain_name
from pamir_sql.spelling import option
from pamir_sql.tables.cells import as_text
from pamir_sql.tables.table import FileOptions, Request, Table, is_unnamed


def stacked(parts: Sequence[Table], request: Request, source: str) -> Table:
    """The rows of `parts` in turn. A column is spelt as in the first part that has it."""
    names: list[str] = []
    spellings = [_match(part.names, names) for part in parts]
    chosen = request.choose(names, source)
    options = _shared_options(parts, request.options)
    heights = [len(part[next(iter(part.columns))]) for part in parts]
    starts = [0, *accumulate(heights)]

    columns, untyped, categories, partial = {}, set(), {}, []
    for name in chosen:
        owners = [(part, spelt.get(name, "")) for part, spelt in zip(parts, spellings, strict=True)]
        pieces = [
            part.pop(own) if own else pl.repeat(None, height, eager=True)
            for (part, own), height in zip(owners, heights, strict=True)
        ]
        columns[name] = _joined(pieces, options).alias(name)
        if any(own in part.untyped for part, own in owners):
            untyped.add(name)
        if orders := {part.categories[own] for part, own in owners if own in part.categories}:
            categories[name] = orders.pop() if len(orders) == 1 else None
        if not is_unnamed(name) and (lacking := [part for part, own in owners if not own]):
            partial.append(f"{name!r} (not in {listing((it.source for it in lacking), limit=1)})")
    if partial:
        message = f"{source}: some columns are empty for the files that lack them"
        warnings.warn(f"{message}: {listing(partial)}.", stacklevel=2)

    def place(row: int) -> str:
        i = bisect_right(starts, row) - 1
        part, position = parts[i], row - starts[i]
        return (
            f"{part.source}, {part.place(position if part.rows is None else part.rows[position])}"
        )

    return Table(source, names, columns, options, place, frozenset(untyped), categories=categories)


def _match(own: Sequence[str], names: list[str]) -> dict[str, str]:
    """From `names` to a file's `own` spelling of them. Its new columns are added to `names`."""
    unclaimed = {plain_name(name): name for name in names if name not in own}
    matched = {
        name if name in names else unclaimed.pop(plain_name(name), name): name for name in own
    }
    names += [name for name in matched if name not in names]
    return matched


def _shared_options(parts: Sequence[Table], options: FileOptions) -> FileOptions:
    marks = {part.options.decimal or part.options.assumed_decimal: part.source for part in parts}
    if "." in marks and "," in marks:
        raise ValueError(
            f"{marks['.']} has a decimal point and {marks[',']} a decimal comma. Export them "
            f"alike, or give {option('decimal')} if they do have the same mark."
        )
    separators = {part.options.separator for part in parts}
    proved = next(filter(None, (part.options.decimal for part in parts)), None)
    separator = separators.pop() if len(separators) == 1 else None
    return replace(options, decimal=proved, separator=separator)


def _joined(pieces: Sequence[pl.Series], options: FileOptions) -> pl.Series:
    """Pieces of different types become text, to be read like a file's cells."""
    filled = [piece for piece in pieces if piece.count()] or pieces[:1]
    types = {piece.dtype for piece in filled}
    if len(types) == 1:
        return pl.concat([piece.cast(filled[0].dtype) for piece in pieces])
    if all(dtype.is_integer() for dtype in types):
        return pl.concat([piece.cast(pl.Int64) for piece in pieces])
    if all(dtype.is_numeric() for dtype in types):
        return pl.concat([piece.cast(pl.Float64) for piece in pieces])
    mark = options.decimal or "."
    return pl.concat(
        as_text(piece).str.replace(".", mark, literal=True)
        if piece.dtype.is_numeric()
        else as_text(piece)
        for piece in pieces
    )
