"""The weighted mean of stored runs' probabilities, stored as a run."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import polars as pl

from pamir_sql import checks, engine
from pamir_sql.api.history import History
from pamir_sql.catalog import list_datasets
from pamir_sql.names import as_names
from pamir_sql.spelling import option
from pamir_sql.storage import records
from pamir_sql.storage.batches import Batch
from pamir_sql.storage.record import Record

Row = dict[str, Any]


class Blending(History):
    def blend(
        self,
        runs: Mapping[str, float] | Iterable[str],
        *,
        name: str,
        tags: Mapping[str, Any] | None = None,
    ) -> pl.DataFrame:
        """Store the weighted mean of the runs' probabilities as a run of the model `name`.

        It has the loans that all of the runs scored, and calls no model. Runs of one setting give
        a blend of that setting. Any others give their arrival scores, and it counts as an import.

        Args:
            runs: Each run with its weight, or a list for equal weights. They are scaled to sum 1.
            tags: Your own notes on the run.
        """
        checks.text("name", name)
        notes, weights = checks.tags(tags), _checked_weights(runs)
        parents = [self.run(run) | {"weight": weight} for run, weight in weights.items()]
        _check_parents(parents)
        run_ids = [parent["run_id"] for parent in parents]
        with self.store.writing(create=False) as connection:
            parts = engine.frame(
                connection, engine.statement("blending/parts"), {"run_ids": run_ids}
            )
            _check_parts(parts)
            header = _header(name, parents, parts, notes)
            batch = Batch(records.new_run_id(), _records(header, parents, parts))
            batch.land(connection)
        return self.results(batch.run_id)


def _checked_weights(runs: Mapping[str, float] | Iterable[str]) -> dict[str, float]:
    given = dict(runs) if isinstance(runs, Mapping) else dict.fromkeys(as_names(runs), 1.0)
    if len(given) < 2:
        raise ValueError(f"a blend needs two runs or more; got {len(given)}")
    for run, weight in given.items():
        if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
            raise ValueError(f"the weight of {run} must be a number above 0; got {weight!r}")
    total = math.fsum(given.values())
    return {run: float(weight) / total for run, weight in given.items()}


def _check_parents(parents: list[Row]) -> None:
    if len({parent["run_id"] for parent in parents}) < len(parents):
        raise ValueError("a blend takes each run once, and one was named twice")
    for parent in parents:
        if parent["status"] != "finished":
            raise ValueError(f"run {parent['run_id']} has not finished, so it cannot be blended")
        if parent["score_kind"] not in (None, "probability"):
            raise ValueError(
                f"only probabilities blend, and the scores of {parent['model']} are of the kind "
                f"{parent['score_kind']}. If they are probabilities, import them with "
                f"{option('kind', 'probability')}"
            )
        if parent["protocol"] == "iid" and not _have_one_setting(parents):
            raise ValueError("an i.i.d. run blends only with i.i.d. runs of the same settings")


def _check_parts(parts: pl.DataFrame) -> None:
    if parts.is_empty():
        raise ValueError("the runs have no dataset in common: a blend needs the same loans")
    for part in parts.iter_rows(named=True):
        where = f"{part['model']} on {part['dataset']}"
        if part["n_failures"]:
            raise ValueError(f"{where} has failed refits, so it cannot be blended")
        if part["row_independent"] is False:
            raise ValueError(f"{where} read later loans, and a blend would hide that")
        if part["lowest"] is not None and not 0 <= part["lowest"] <= part["highest"] <= 1:
            raise ValueError(
                f"only probabilities blend, and the scores of {where} run from "
                f"{part['lowest']:g} to {part['highest']:g}"
            )


def _have_one_setting(parents: list[Row]) -> bool:
    return len({parent["setting"] for parent in parents}) == 1


def _header(
    name: str, parents: list[Row], parts: pl.DataFrame, tags: Row | None
) -> records.RunHeader:
    protocol = parents[0]["protocol"] if _have_one_setting(parents) else "import"
    datasets = parts.unique("dataset", maintain_order=True)
    n_tables = datasets.filter(kind="benchmark").height
    # The same blend of the same models is a repeat, whichever of their runs it was made from.
    recipe = sorted(
        (parent["model"], parent["model_fingerprint"] or "", parent["weight"]) for parent in parents
    )
    return records.RunHeader(
        model=name,
        protocol=protocol,
        datasets=datasets["dataset"].to_list(),
        fleet_size=datasets.height - n_tables + (len(list_datasets()) if n_tables else 0),
        keep="committed",
        score_kind="probability" if protocol == "import" else None,
        trained_until=max(filter(None, (p["trained_until"] for p in parents)), default=None),
        # A model scores no loan before its first refit.
        is_partial=protocol == "import"
        and any(parent["is_partial"] or parent["protocol"] != "import" for parent in parents),
        model_fingerprint=hashlib.sha256(json.dumps(recipe).encode()).hexdigest(),
        params=_weights_by_name(parents),
        tags=tags,
    )


def _weights_by_name(parents: list[Row]) -> dict[str, float]:
    """For people to read, also once a parent is deleted."""
    names_differ = len({parent["model"] for parent in parents}) == len(parents)
    return {p["model" if names_differ else "run_id"]: round(p["weight"], 4) for p in parents}


def _records(header: records.RunHeader, parents: list[Row], parts: pl.DataFrame) -> list[Record]:
    one_setting = _have_one_setting(parents)
    lineage = {
        "parents": [{"run_id": parent["run_id"], "weight": parent["weight"]} for parent in parents],
        "setting_of": parents[0]["run_id"] if one_setting else None,
    }
    mixture = {"weights": [parent["weight"] for parent in parents], "one_setting": one_setting}
    facts = [*records.run(header), Record("parents", lineage)]
    for dataset in header.datasets:
        evaluations = parts.filter(dataset=dataset)["evaluation"].to_list()
        facts.append(Record("blend", mixture | {"name": dataset, "parts": evaluations}))
        facts.append(records.results(dataset))
    return [*facts, records.status("finished")]
