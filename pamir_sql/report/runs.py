"""Which runs a report covers, and the name and colour by which it knows each."""

import colorsys
from collections import Counter
from collections.abc import Iterable
from itertools import chain, count

from pamir_sql.report.document import Model, Row
from pamir_sql.report.reader import Reader, grouped
from pamir_sql.spelling import option

# They read on white and on black, and none can be taken for a light.
_COLOURS = (
    *("#2f74d0", "#a855c7", "#1aa3b5", "#d9772b", "#e0609b"),
    *("#6d63e0", "#9a7b4f", "#7fa3d9", "#8a9a2b", "#a8587a"),
)
_CHAMPION_COLOUR = "#6b7889"
# Steps that never come back to where they were.
_GOLDEN_TURN = 0.381966
_ROOT_TWO = 1.414214
_LONGEST_ERROR = 200


def chosen_runs(reader: Reader, names: Iterable[str] | None, champion_id: str | None) -> list[Row]:
    """The named runs or all, each with its `entries`, one for each dataset that it reached."""
    run_ids = None if names is None else [reader.run_id(name) for name in names]
    if reader.as_of:
        run_ids = _with_a_clock(reader, run_ids)
    if run_ids is not None and champion_id:
        run_ids.append(champion_id)
    runs = reader.ask("runs", run_ids=run_ids)
    entries = grouped(
        reader.ask("entries", run_ids=run_ids, champion=champion_id, as_of=reader.as_of), "run_id"
    )
    return [run | {"entries": entries[run["run_id"]]} for run in runs]


def _with_a_clock(reader: Reader, named: list[str] | None) -> list[str]:
    """The runs that can be shown as of a day. Unless they are named, later ones stay out."""
    runs = reader.ask("clocks", run_ids=named, as_of=reader.as_of)
    timeless = [run["model"] for run in runs if not run["has_clock"]]
    if timeless and (named or len(timeless) == len(runs)):
        raise ValueError(
            f"{option('as_of')} needs runs on own books with a horizon, and {timeless[0]} is not "
            "one: leave out the day, or name other runs"
        )
    if timeless:
        why = "Only an own book with a horizon can be shown as it stood on an earlier day."
        reader.omissions += [{"what": f"The run {name}", "why": why} for name in timeless]
    return named or [run["run_id"] for run in runs if run["has_clock"] and not run["came_later"]]


class Palette:
    """One colour for each name in a whole report, and no colour twice."""

    def __init__(self) -> None:
        self._colours: dict[str, str] = {}
        more = (
            colour_of(hue=n * _GOLDEN_TURN, lightness=0.42 + n * _ROOT_TWO % 0.22) for n in count()
        )
        self._unused = chain(_COLOURS, more)

    def models(self, runs: list[Row], champion: Row | None = None) -> dict[str, Model]:
        """By run_id, for runs that are shown side by side. The first get the clearest colours."""
        names = Counter(run["model"] for run in runs)
        models = {}
        for run in runs:
            label = run["model"]
            if names[label] > 1:
                label += f" (…{run['run_id'][-6:]})"
            if label not in self._colours:
                offered = chain([_CHAMPION_COLOUR] if run is champion else [], self._unused)
                taken = self._colours.values()
                self._colours[label] = next(colour for colour in offered if colour not in taken)
            models[run["run_id"]] = Model(label, self._colours[label])
        return models


def colour_of(*, hue: float, lightness: float) -> str:
    channels = colorsys.hls_to_rgb(hue % 1, lightness, 0.55)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def trouble_with(run: Row, entry: Row | None) -> str | None:
    """Why a run has no figures on a dataset, in a few words."""
    if entry and entry["first_error"]:
        error = entry["first_error"]
        if len(error) > _LONGEST_ERROR:
            error = f"{error[:_LONGEST_ERROR]}…"
        verb = "could not load" if entry["book"] is None else "failed on"
        return f"{verb} {entry['dataset']}: {error}"
    if run["status"] != "finished":
        return "still running" if run["status"] == "running" else str(run["status"])
    return None
