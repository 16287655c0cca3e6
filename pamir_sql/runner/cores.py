"""Counting the cores, and keeping a model to one of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pamir_sql.runner.shared_changes import SharedChanges

# LightGBM, and anything given `n_jobs=-1`, heeds only the last: it asks joblib to count the cores.
THREAD_CAPS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")

_caps = SharedChanges()
_last_count = 0


def count_cores() -> int:
    """The cores that this process may use. Another thread's run does not lower the count."""
    global _last_count
    from joblib import cpu_count

    with _caps.lock:
        if not (_caps.n_users and _last_count):
            _last_count = int(cpu_count())
        return _last_count


@contextmanager
def on_one_thread(pools: Any) -> Iterator[None]:
    """`pools` is a `ThreadpoolController`, for the libraries that are loaded already."""
    # OpenMP's limit belongs to the calling thread; the others belong to the process.
    blas, openmp = pools.select(user_api="blas"), pools.select(user_api="openmp")
    with _caps.in_use() as undo, openmp.limit(limits=1):
        with _caps.lock:
            for name in THREAD_CAPS:
                if (before := os.environ.get(name)) != "1":
                    undo.callback(_restore_variable, name, before)
                    os.environ[name] = "1"
            if any(library["num_threads"] != 1 for library in blas.info()):
                undo.callback(_restore_pools, blas.limit(limits=1))
        yield


def _restore_pools(limiter: Any) -> None:
    # threadpoolctl gives OpenBLAS to one thread for the length of its `with`. So the block is
    # entered only here, by whichever thread is the last to finish.
    with limiter:
        pass


def _restore_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
