"""The folder for files that can be made again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    chosen = os.environ.get("PAMIR_SQL_CACHE") or platformdirs.user_cache_dir("pamir-sql")
    return Path(chosen).expanduser()
