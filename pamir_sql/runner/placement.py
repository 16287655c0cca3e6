"""Where a model's refits run."""

from dataclasses import dataclass
from typing import Any

import cloudpickle

from pamir_sql import checks
from pamir_sql.models.forms import Model
from pamir_sql.runner.local import LocalWorkers
from pamir_sql.runner.workers import Workers


@dataclass(frozen=True)
class Placement:
    """`spare_cores` stay idle by default, though the model could go to workers."""

    workers: Workers
    driver_fits: bool
    spare_cores: int = 0


def place(model: Model, n_jobs: int | None, client: Any, timeout: float | None) -> Placement:
    """Check the options and choose. No worker starts yet."""
    if client is not None:
        if n_jobs is not None:
            raise ValueError("pass n_jobs for local workers or client for Dask, not both")
        if not hasattr(client, "get_executor"):
            raise ValueError(f"client must be a dask.distributed.Client; got {client!r}")
        from pamir_sql.runner.cluster import DaskWorkers

        _require_picklable(model)
        return Placement(DaskWorkers(client), driver_fits=False)
    if n_jobs is None and _pickling_error(model) is None:
        if model.is_pure:
            return Placement(LocalWorkers(_cores() - 1, thrifty=True), driver_fits=True)
        return Placement(LocalWorkers(0), driver_fits=True, spare_cores=_cores() - 1)
    count = 1 if n_jobs is None else _cores() if n_jobs == -1 else checks.whole("n_jobs", n_jobs)
    if count == 1:
        return Placement(LocalWorkers(0), driver_fits=True)
    _require_picklable(model)
    return Placement(LocalWorkers(count, threads=max(1, _cores() // count)), driver_fits=False)


def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def _pickling_error(model: Model) -> Exception | None:
    try:
        cloudpickle.dumps(model.source)
    except Exception as error:
        return error
    return None


def _require_picklable(model: Model) -> None:
    if error := _pickling_error(model):
        raise ValueError(
            f"model {model.name} cannot be pickled for the workers ({error}): make such objects "
            "inside the model, or leave out n_jobs and client to run it in this process"
        )
