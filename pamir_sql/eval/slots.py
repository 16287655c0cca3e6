"""Which fields of a spec's struct are predictions, and of which target."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from pamir_sql.eval.columns import Column, fields, names, number

_PREFIX = "pred_"


class Slot(NamedTuple):
    spec: str
    name: str
    pred: Column
    target: Column


def find_slots(
    schema: pl.Schema,
    spec_name: str,
    targets: Sequence[str] | None,
    spec: Mapping[str, Any] | None = None,
) -> list[Slot]:
    """The slots of a spec, in the order of its struct."""
    predictions = fields(schema, spec_name, _PREFIX)
    if not predictions:
        raise TypeError(f"struct {spec_name!r} has no {_PREFIX}* field, so holds no predictions")
    if spec is not None and not (isinstance(spec, Mapping) and spec.get("targets")):
        raise ValueError("spec must be a dict that lists its 'targets'")
    if targets is None and spec is not None:
        targets = spec["targets"]
    plain = [name for name, dtype in schema.items() if not isinstance(dtype, pl.Struct)]
    candidates = plain if targets is None else names(targets)

    stems = [name.removeprefix(_PREFIX) for name in predictions]
    found = [_longest_target(stem, candidates) for stem in stems]
    order = _by_last_appearance(found) if spec is None else names(spec["targets"])
    if set(order) <= set(candidates):
        _settle_by_layout(stems, order, found)

    slots = []
    for (name, pred), target in zip(predictions.items(), found, strict=True):
        if target not in plain:
            raise ValueError(f"slot {name!r} predicts {target!r}, but there is no such column")
        slots.append(Slot(spec_name, name, number(pred), number(Column(target, schema[target]))))
    return slots


def sorted_slots(
    schema: pl.Schema,
    spec_name: str,
    targets: Sequence[str] | None,
    spec: Mapping[str, Any] | None = None,
) -> list[Slot]:
    """The slots of a spec in the order of their names, in which results list them."""
    return sorted(find_slots(schema, spec_name, targets, spec), key=lambda slot: slot.name)


def _suffix(stem: str, target: str) -> str | None:
    """What follows `target` in a slot's name, or None if the slot cannot be its."""
    rest = stem[len(target) :]
    return rest if stem.startswith(target) and (not rest or rest.startswith(("__", "@"))) else None


def _longest_target(stem: str, candidates: list[str]) -> str:
    fitting = [target for target in candidates if _suffix(stem, target) is not None]
    if not fitting:
        raise ValueError(f"cannot find the target of slot {_PREFIX + stem!r} among {candidates}")
    return max(fitting, key=len)


def _by_last_appearance(targets: list[str]) -> list[str]:
    """The distinct `targets`, in the order in which their last slots come.

    A slot that was given to the wrong target by its name alone could upset the order of the first.
    """
    last_place = {target: place for place, target in enumerate(targets)}
    return sorted(last_place, key=lambda target: last_place[target])


def _settle_by_layout(stems: list[str], order: list[str], found: list[str]) -> None:
    """Correct `found` wherever the slots go target by target through one grid of suffixes.

    With the targets `y` and `y__a`, the name `pred_y__a` alone does not say whose it is. Among
    `pred_y__a, pred_y__b, pred_y__a__a, pred_y__a__b` it is `y`'s: the grid is `__a, __b`.
    """
    start = 0
    while start < len(stems):
        owners = _owners_of_leading_grid(stems[start:], order)
        found[start : start + len(owners)] = owners
        start += len(owners) or 1


def _owners_of_leading_grid(stems: list[str], order: list[str]) -> list[str]:
    """The target of each slot in the widest grid with which `stems` begin; empty without one."""
    for width in range(len(stems) // len(order), 0, -1):
        owners = [target for target in order for _ in range(width)]
        suffixes = [_suffix(stem, owner) for stem, owner in zip(stems, owners, strict=False)]
        grid = suffixes[:width]
        if None not in grid and suffixes == grid * len(order):
            return owners
    return []
