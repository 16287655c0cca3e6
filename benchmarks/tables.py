"""The real tables, cached for both sides, and the peer at our settings."""

import os
import sys
from pathlib import Path

from benchmarks.harness import PEERS

EIGHT = [
    *("taiwan", "laotse", "lc_small", "sba"),
    *("conorsully", "south_german", "poland_1yr", "poland_5yr"),
]
# What the columns of `demo_export` mean, and those of the exports that are made like it.
DEMO_ROLES = {
    "id": "loan",
    "time": "opened",
    "target": "status",
    "positive": "Charged Off",
    "outcome_time": "defaulted",
    "horizon": "12mo",
}
_SHORTER_THAN_THE_LAG = {"conorsully", "south_german"}


def prepare() -> None:
    """Build both caches from the raw files, so that neither side's timing includes it."""
    if "PAMIR_SQL_RAW" not in os.environ:
        sys.exit(f"Set PAMIR_SQL_RAW to a folder with <id>/<raw file> for {', '.join(EIGHT)}")
    theirs = PEERS / "cache" / "pamir"
    theirs.mkdir(parents=True, exist_ok=True)
    os.environ.update(PAMIR_CACHE=str(theirs), PAMIR_SQL_CACHE=str(theirs.with_name("pamir-sql")))

    import pamir
    from pamir.harmonize import harmonize

    import pamir_sql

    for table in EIGHT:
        pamir_sql.load_dataset(table)
        if not (cached := theirs / f"{table}.parquet").exists():
            file = pamir_sql.dataset_info(table)["source"]["file"]
            raw = Path(os.environ["PAMIR_SQL_RAW"], table, file)
            harmonize(raw, pamir.dataset_info(table)).to_parquet(cached)


def peer(model, table, mode="refresh", **options):
    """pamir caps every lag by default. With the cap only where we use one, the refits are ours."""
    import pamir

    cap = 0.2 if table in _SHORTER_THAN_THE_LAG else None
    return pamir.evaluate_one(model, table, mode=mode, max_lag_frac=cap, **options)
