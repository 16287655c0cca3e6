"""Dask beside local workers, the driver's ceiling, and streams of ten times the usual length."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from distributed import Client, LocalCluster

from benchmarks import tables
from benchmarks.harness import Row, in_new_process, side_by_side
from pamir_sql import evaluate

# One driver should keep this many workers busy with the gbdt baseline.
_WORKERS_TO_FEED = 50

_LONG_STREAM = """
import json, time
from pamir_sql import Warehouse, demo_book, evaluate

book, warehouse = demo_book({n}), Warehouse({path!r})
evaluate("logistic", demo_book(3000), warehouse=warehouse, verbose=False)
start = time.perf_counter()
evaluate("logistic", book, k_refit=100, mode={mode!r}, n_jobs=1, warehouse=warehouse, verbose=False)
seconds = time.perf_counter() - start
work = warehouse.sql('''
    select
        (select count(*) from predictions where run_id = find_run('logistic')),
        (select sum(train_n)::bigint from refits where run_id = find_run('logistic'))
''').row(0)
print(json.dumps([seconds, sum(work)]))
"""
_DRIVER_ALONE = """
import time
from distributed import Client
from benchmarks.user_models import free
from pamir_sql import evaluate

with Client({address!r}) as client:
    options = dict(client=client, warehouse={path!r}, verbose=False)
    evaluate(free, "taiwan", k_refit=500, **options)
    start = time.process_time()
    n_refits = evaluate(free, "taiwan", k_refit=1, mode={mode!r}, **options)["n_refits"][0]
    print(time.process_time() - start, n_refits)
"""


def measure() -> Iterator[Row]:
    tables.prepare()
    with tempfile.TemporaryDirectory() as folder:
        yield from on_dask(Path(folder))
        yield from long_streams(Path(folder))


def on_dask(folder: Path) -> Iterator[Row]:
    from pamir_sql import Warehouse

    warehouse = Warehouse(folder / "dask.duckdb")
    options = {"max_n": 8000, "k_refit": 15, "warehouse": warehouse, "verbose": False}
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        on_cluster, on_workers = side_by_side(
            lambda: evaluate("gbdt", "taiwan", client=client, **options),
            lambda: evaluate("gbdt", "taiwan", n_jobs=2, **options),
            repeat=1,
        )
        yield Row("gbdt on two Dask workers", on_cluster, "two local workers", on_workers, 0.8)

        # The driver's CPU time, against the least that one worker's share of the work costs.
        for mode in ("arrival", "refresh"):
            code = _DRIVER_ALONE.format(
                address=cluster.scheduler_address, path=str(warehouse.path), mode=mode
            )
            cpu, n_refits = map(float, in_new_process(code).stdout.split())
            work = f"driver's CPU per refit on Dask, taiwan, {mode}"
            query = "select avg(seconds) from refits where run_id = find_run('gbdt')"
            yield Row(
                work,
                1000 * cpu / n_refits,
                "one gbdt refit",
                1000 * warehouse.sql(query).item(),
                _WORKERS_TO_FEED,
                "ms",
            )
        query = "select count(*) from predictions where run_id = find_run('free')"
        per_million = 1e9 * cpu / warehouse.sql(query).item()
        yield Row("driver's CPU per million scores on Dask", per_million, "limit", 200, 1, "ms")


def long_streams(folder: Path) -> Iterator[Row]:
    for mode in ("refresh", "arrival"):
        usual, long = (
            in_new_process(
                _LONG_STREAM.format(n=n, mode=mode, path=str(folder / f"{mode}{n}.duckdb"))
            )
            for n in (20_000, 200_000)
        )
        (usual_time, usual_work), (time, work) = json.loads(usual.stdout), json.loads(long.stdout)
        label = f"200,000 rows, k_refit 100, {mode}"
        scaled = usual_time * work / usual_work
        yield Row(label, time, "20,000 rows, scaled by rows fitted and stored", scaled, 1)
        yield Row(f"{label}: driver", long.peak_mb, "limit", 1500, 1, "MB")
