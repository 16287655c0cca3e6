"""Getting a benchmark table's raw file, from `$PAMIR_SQL_RAW` or from its publisher."""

import hashlib
import io
import os
import sys
import zipfile
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import redirect_stdout
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from pamir_sql.errors import DatasetUnavailableError

Recipe = Mapping[str, Any]

_TIMEOUT_SECONDS = 60


def raw_file(id: str, recipe: Recipe) -> bytes:
    """The bytes of the pinned file."""
    source = recipe["source"]
    root = os.environ.get("PAMIR_SQL_RAW")
    local = Path(root or "$PAMIR_SQL_RAW").expanduser() / id / source["file"]
    way_out = f"Get {source['file']} from {_address(source)} and put it at {local}"
    way_out += "." if root else ", with PAMIR_SQL_RAW set to a folder of your choice."
    is_local = bool(root) and local.is_file()
    if not is_local and os.environ.get("PAMIR_SQL_OFFLINE", "0") not in ("", "0"):
        raise DatasetUnavailableError(
            f"{id} is not cached, and PAMIR_SQL_OFFLINE forbids downloading it. {way_out}"
        )
    origin = str(local) if is_local else "the download"
    try:
        raw = local.read_bytes() if is_local else _download(source)
    except Exception as error:  # requests, kagglehub and zipfile share no narrower class
        reason = " ".join(str(error).split()) or type(error).__name__
        raise DatasetUnavailableError(f"{id}: cannot get {origin} ({reason}). {way_out}") from error
    checksum = hashlib.sha256(raw).hexdigest()
    if checksum != recipe["raw_sha256"]:
        raise DatasetUnavailableError(
            f"{id}: {origin} has the wrong checksum (SHA-256 {checksum[:12]}..., where the pinned "
            f"file has {recipe['raw_sha256'][:12]}...). {way_out}"
        )
    return raw


def _address(source: Mapping[str, Any]) -> str:
    locator: str = source["locator"]
    if source["kind"] == "kaggle":
        return f"https://www.kaggle.com/datasets/{locator}/versions/{source['version']}"
    if source["kind"] == "hf":
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        return f"{hub}/datasets/{locator}/resolve/{source['revision']}/{source['file']}"
    return locator


def _download(source: Mapping[str, Any]) -> bytes:
    with TemporaryDirectory(prefix="pamir-sql-", ignore_cleanup_errors=True) as folder:
        if source["kind"] == "kaggle":
            path = _from_kaggle(source, Path(folder))
        else:
            import pooch

            path = Path(folder) / "download"
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(_address(source), str(path), None)
        content = path.read_bytes()
    if not source["kind"].endswith("_zip"):
        return content
    member = _unzip(content, source["file"])
    if member is None:
        raise FileNotFoundError(f"the zip holds no {source['file']}")
    return member


def _from_kaggle(source: Mapping[str, Any], folder: Path) -> Path:
    """kagglehub has no time-out, so it runs on a thread that is given up if nothing arrives."""
    handle = f"{source['locator']}/versions/{source['version']}"
    result: Future[str] = Future()

    def download() -> None:
        try:
            result.set_result(
                kagglehub.dataset_download(handle, source["file"], output_dir=str(folder))
            )
        except Exception as error:
            result.set_exception(error)

    # kagglehub talks on stdout, which is for results. Its logger binds it on import.
    with redirect_stdout(sys.stderr):
        import kagglehub

        # A daemon, since Python would wait at exit for an executor's thread.
        Thread(target=download, daemon=True).start()
        received = 0
        while not wait([result], timeout=_TIMEOUT_SECONDS).done:
            before, received = received, sum(file.stat().st_size for file in folder.rglob("*"))
            if received == before:
                raise TimeoutError(f"nothing came from Kaggle for {_TIMEOUT_SECONDS} seconds")
    return Path(result.result())


def _unzip(content: bytes, name: str) -> bytes | None:
    """The file called `name`, in any folder of the zip or of a zip inside it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.namelist():
            path = PurePosixPath(member)
            if path.name == name:
                return archive.read(member)
            # macOS adds "._x.zip" entries, which are no zips.
            is_zip = path.suffix == ".zip" and not path.name.startswith("._")
            if is_zip and (found := _unzip(archive.read(member), name)) is not None:
                return found
    return None
