"""The hash of a book's content.

It is taken over values in a layout fixed here, never over a library's buffers or types, so
that it is the same for any file format, machine and version.
"""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date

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
    names = [plain_name(name) for name in features.columns]
    digests = _digests([time, ids, *features])
    return _hash([hashlib.sha256(labels.data).hexdigest(), str(horizon), names, digests])


def loans_key(
    fingerprint: str,
    as_of: date | None,
    attributes: pl.DataFrame,
    facts: Sequence[pl.Series | None],
) -> str:
    """`fingerprint` extended by all else that is stored of the loans, if there is anything."""
    names = sorted(attributes.columns)
    digests = _digests([*facts, *(attributes[name] for name in names)])
    if as_of is None and not any(digests):
        return fingerprint
    return _hash([fingerprint, str(as_of), names, digests])


def _hash(content: list[object]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


def _digests(columns: Sequence[pl.Series | None]) -> list[str | None]:
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(_digest, columns))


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
            instants = block.dt.epoch("us").fill_null(np.iinfo(np.int64).min)
            digest.update(instants.to_numpy().astype("<i8", copy=False).data)
        else:
            # Adding zero turns -0.0 into 0.0. Every missing value gets the same NaN.
            numbers = block.cast(pl.Float64).fill_null(np.nan).to_numpy() + 0.0
            digest.update(numbers.astype("<f8", copy=False).data)
    return digest.hexdigest()
