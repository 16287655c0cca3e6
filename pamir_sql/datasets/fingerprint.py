"""The hash of a book's content.

It is taken over values in a layout fixed here, never over a library's buffers or types, so
that it is the same for any file format, machine and version.
"""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql.durations import Duration
from pamir_sql.names import plain_name

# Small enough to stay in the processor's cache. Changing it changes the hash of text.
_BLOCK = 65_536


def fingerprint(
    features: pl.DataFrame,
    labels: NDArray[np.int8],
    time: pl.Series | None,
    ids: pl.Series | None,
    horizon: Duration | None,
) -> str:
    columns = [time, ids, *features]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        digests = list(pool.map(_digest, columns))
    names = [plain_name(name) for name in features.columns]
    content = [hashlib.sha256(labels.data).hexdigest(), str(horizon), names, digests]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


def _digest(column: pl.Series | None) -> str | None:
    if column is None:
        return None
    digest = hashlib.sha256()
    if isinstance(column.dtype, pl.Datetime):
        # The zone counts, because "a month later" depends on it.
        digest.update((column.dtype.time_zone or "UTC").encode())
    for start in range(0, len(column), _BLOCK):
        block = column.slice(start, _BLOCK)
        if block.dtype == pl.String:
            lengths = block.str.len_bytes().cast(pl.Int32).fill_null(-1)
            digest.update(lengths.to_numpy().astype("<i4", copy=False).data)
            digest.update(block.str.join("").cast(pl.Binary).item())
        elif block.dtype == pl.Datetime:
            digest.update(block.dt.epoch("us").to_numpy().astype("<i8", copy=False).data)
        else:
            # Adding zero turns -0.0 into 0.0. Every missing value gets the same NaN.
            numbers = block.cast(pl.Float64).fill_null(np.nan).to_numpy() + 0.0
            digest.update(numbers.astype("<f8", copy=False).data)
    return digest.hexdigest()
