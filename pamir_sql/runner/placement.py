"""Where a model's refits run."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import cloudpickle

from pamir_sql import checks
from pamir_sql.models.forms import Model
from pamir_sql.names import counted
from pamir_sql.runner.cores import count_cores
from pamir_sql.runner.local import LocalWorkers
from pamir_sql.runner.workers import Workers
from pamir_sql.spelling import option

# A model that waits on a service can use more workers than cores, but each takes its memory.
MOST_WORKERS_PER_CORE = 4
MOST_WORKERS_ON_A_SMALL_MACHINE = 16
LONGEST_TIMEOUT = 1_000_000


@dataclass(frozen=True)
class Placement:
    """`spare_cores` stay idle by default, though the model could go to workers."""

    workers: Workers
    driver_fits: bool
    spare_cores: int = 0


def place(model: Model, n_jobs: int | None, client: Any, timeout: float | None) -> Placement:
    """Check the options and choose. No worker starts yet."""
    timeout = _checked_timeout(timeout)
    if client is not None:
        if n_jobs is not None:
            raise ValueError(f"pass {option('n_jobs')} or a Dask client, not both")
        return _on_dask(model, client, timeout)
    cores = count_cores()
    if n_jobs is None and timeout is None:
        return _by_default(model, cores)
    count = 1 if n_jobs is None else _checked_count(n_jobs, cores)
    if count == 1 and timeout is None:
        return Placement(LocalWorkers(least=0, most=0), driver_fits=True)
    _require_picklable(model, option("n_jobs" if timeout is None else "timeout"))
    most = cores if n_jobs is None and model.is_pure else count
    workers = LocalWorkers(least=count, most=most, threads=max(1, cores // most), timeout=timeout)
    return Placement(workers, driver_fits=False)


def _by_default(model: Model, cores: int) -> Placement:
    other_cores = 0 if _pickling_error(model) else cores - 1
    if model.is_pure:
        return Placement(LocalWorkers(least=0, most=other_cores), driver_fits=True)
    return Placement(LocalWorkers(least=0, most=0), driver_fits=True, spare_cores=other_cores)


def _on_dask(model: Model, client: Any, timeout: float | None) -> Placement:
    if not hasattr(client, "get_executor"):
        raise ValueError(f"client must be a dask.distributed.Client; got {client!r}")
    from pamir_sql.runner.cluster import DaskWorkers

    _require_picklable(model, "Dask")
    return Placement(DaskWorkers(client, timeout), driver_fits=False)


def _checked_count(n_jobs: int, cores: int) -> int:
    count = cores if n_jobs == -1 else checks.whole("n_jobs", n_jobs)
    most = max(MOST_WORKERS_PER_CORE * cores, MOST_WORKERS_ON_A_SMALL_MACHINE)
    if count > most:
        raise ValueError(
            f"{option('n_jobs', count)} is past the limit of {most} workers on "
            f"{counted(cores, 'core')}: {option('n_jobs', -1)} starts one for each core"
        )
    return count


def _checked_timeout(timeout: Any) -> float | None:
    if timeout is None:
        return None
    is_number = not isinstance(timeout, bool) and isinstance(timeout, Real)
    if not (is_number and 0 < timeout <= LONGEST_TIMEOUT):
        raise ValueError(
            f"timeout must be a number of seconds above 0 and at most {LONGEST_TIMEOUT:,}; "
            f"got {timeout!r}"
        )
    return float(timeout)


def _pickling_error(model: Model) -> Exception | None:
    try:
        cloudpickle.dumps(model.source)
    except Exception as error:
        return error
    return None


def _require_picklable(model: Model, needed_by: str) -> None:
    if error := _pickling_error(model):
        raise ValueError(
            f"model {model.name} cannot be pickled for the workers ({error}): make such objects "
            f"inside the model, or leave out {needed_by} to run it in this process"
        )
