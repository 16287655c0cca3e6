import csv
import hashlib
import http.server
import io
import threading
import zipfile
from functools import partial

import numpy as np
import polars as pl
import pytest

from pamir_sql.catalog import (
    benchmark,
    check_id,
    dataset_info,
    download,
    is_cached,
    list_datasets,
    load_dataset,
)
from pamir_sql.errors import DatasetUnavailableError

N = 12
ORDER = np.random.RandomState(1234).permutation(N)
LABELS = np.array([1, 0, 0] * 4, dtype=np.int8)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PAMIR_SQL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def made_up(monkeypatch):
    """Pins a small file of the same form as a table's real one, and gives its bytes."""

    def make(id, cell=None, **source):
        recipe = benchmark.recipes()[id]
        target = recipe["target"]
        features = [*recipe["categorical"], *recipe["numeric"]]
        names = recipe["header"] or ["unused", *features, target["column"]]
        statuses = [target["default"][-1] if y else target["repaid"][0] for y in LABELS]
        statuses[0] += ".0" if statuses[0].isdigit() else ""

        def row(i, status):
            cells = dict.fromkeys(recipe["categorical"], f"São {i}") | {target["column"]: status}
            return [cells.get(name, cell(i) if cell else i) for name in names]

        text = io.StringIO()
        writer = csv.writer(text, delimiter=recipe["separator"])
        if recipe["format"] == "arff":
            text.writelines(["@relation x\n\n", *(f"@attribute {n} numeric\n" for n in names)])
            text.write("\n@data\n")
        elif not recipe["header"]:
            writer.writerow(f" {name}" for name in names)
        writer.writerows([row(0, "Current"), row(0, "")])
        writer.writerows(row(i, status) for i, status in enumerate(statuses))
        raw = text.getvalue().encode(recipe["encoding"])
        pinned = {
            "source": recipe["source"] | source,
            "raw_sha256": hashlib.sha256(raw).hexdigest(),
            "target_sha256": hashlib.sha256(LABELS[ORDER].tobytes()).hexdigest(),
            "n_rows": N,
            "n_defaults": 4,
        }
        monkeypatch.setitem(benchmark.recipes(), id, recipe | pinned)
        return raw

    return make


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.setenv("PAMIR_SQL_RAW", str(tmp_path / "raw"))

    def write(id, raw):
        path = tmp_path / "raw" / id / dataset_info(id)["source"]["file"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(raw)
        return path

    return write


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback, and its address."""
    folder = tmp_path / "site"
    folder.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("PAMIR_SQL_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize("id", list_datasets())
def test_each_recipe_on_a_file_of_its_form(id, made_up, put):
    put(id, made_up(id))
    book, recipe = load_dataset(id), benchmark.recipes()[id]
    assert (book.name, book.kind, book.time) == (id, "benchmark", None)
    assert book.y.tolist() == LABELS[ORDER].tolist()
    assert book.X.width == dataset_info(id)["n_features"]
    for name in recipe["numeric"]:
        assert book.X[name].to_list() == ORDER.tolist()
    for name in recipe["categorical"]:
        assert book.X[name].to_list() == [f"São {i}" for i in ORDER]


def test_numbers_are_cleaned_and_lc_my_scores_rescaled(made_up, put):
    cells = ["7,200", "850", "8 51", "NA", "x", "", "1.5", *"01234"]
    put("lc_my", made_up("lc_my", cells.__getitem__))
    X = load_dataset("lc_my").X[np.argsort(ORDER)].head(7)
    assert X["Annual Income"].to_list() == [7200, 850, 851, None, None, None, 1.5]
    assert X["Credit Score"].to_list() == [720, 850, 85.1, None, None, None, 1.5]


# Each of these tables equals pamir 0.4.0's in every cell and type.
REAL = {
    "conorsully": "d95566968b4bdcd5577318d311faa649",
    "laotse": "ba6e06c2d43fdb2fa0e7761971008696",
    "lc_small": "58deef21b4df88253087973f76b9e5af",
    "poland_1yr": "a205bd74340c4609275654677b0c28c7",
    "poland_5yr": "e283b21d9fc52a276071c6b216aebfc5",
    "sba": "b8d810d5f4f2e89b343f757880e1b843",
    "south_german": "1a8fa10eefaebf18fd63ec37fc086a76",
    "taiwan": "65f0d873068c554b1f921d1aa9e2d3ee",
}


@pytest.mark.parametrize("id", REAL)
def test_real_tables_fresh_and_cached(id, real_tables):
    fresh, cached = load_dataset(id), load_dataset(id)
    assert fresh.fingerprint == cached.fingerprint == REAL[id]
    assert fresh.X.schema == cached.X.schema


def test_types_are_those_that_pandas_would_read(real_tables):
    schema = load_dataset("sba").X.schema
    assert [schema[name] for name in ("NoEmp", "NewExist", "LowDoc")] == [
        pl.Int64,
        pl.Float64,
        pl.String,
    ]


def test_the_cache_serves_without_the_raw_file_and_heals(made_up, put, cache):
    path = put("taiwan", made_up("taiwan"))
    assert not is_cached("taiwan")
    first = load_dataset("taiwan")
    (cache / "taiwan.parquet").write_bytes(b"damaged")
    assert load_dataset("taiwan").fingerprint == first.fingerprint
    path.unlink()
    assert is_cached("taiwan")
    assert load_dataset("taiwan", max_n=5).fingerprint == first.head(5).fingerprint
    assert [path.name for path in cache.iterdir()] == ["taiwan.parquet"]


def test_an_unwritable_cache_does_not_stop_the_load(made_up, put, cache):
    put("taiwan", made_up("taiwan"))
    cache.write_text("a file, not a folder")
    with pytest.warns(UserWarning, match="PAMIR_SQL_CACHE"):
        assert len(load_dataset("taiwan")) == N


def test_wrong_checksum(made_up, put, cache):
    put("taiwan", made_up("taiwan") + b"\n")
    with pytest.raises(
        DatasetUnavailableError, match=r"UCI_Credit_Card.csv has the wrong checksum"
    ):
        load_dataset("taiwan")
    assert not cache.exists()


def test_wrong_labels(made_up, put, cache):
    put("taiwan", made_up("taiwan"))
    benchmark.recipes()["taiwan"]["target_sha256"] = "0" * 64
    with pytest.raises(DatasetUnavailableError, match="Nothing was cached"):
        load_dataset("taiwan")
    assert not cache.exists()


def test_offline_says_where_to_get_the_file_and_where_to_put_it():
    where = r"kaggle.com/datasets/uciml/.* put it at \$PAMIR_SQL_RAW.taiwan.UCI_Credit_Card.csv"
    with pytest.raises(DatasetUnavailableError, match=where):
        load_dataset("taiwan")


@pytest.mark.parametrize(
    ("id", "pack"),
    [
        ("gastonstat", lambda raw: raw),
        ("poland_3yr", lambda raw: zipped({"1year.arff": b"", "3year.arff": raw})),
        (
            "pakdd",
            lambda raw: zipped(
                {
                    "__MACOSX/._inner.zip": b"junk",
                    "other.zip": zipped({"readme": b""}),
                    "2010/inner.zip": zipped({"PAKDD2010_Modeling_Data.txt": raw}),
                }
            ),
        ),
    ],
)
def test_http_downloads(id, pack, made_up, site):
    folder, address = site
    (folder / "file").write_bytes(pack(made_up(id, locator=f"{address}/file")))
    assert load_dataset(id).y.tolist() == LABELS[ORDER].tolist()


def test_hugging_face_download_asks_for_the_pinned_revision(made_up, site, monkeypatch):
    folder, address = site
    monkeypatch.setenv("HF_ENDPOINT", address)
    revision = folder / "datasets/RPD123-byte/credit-risk-datasets/resolve/abc"
    revision.mkdir(parents=True)
    (revision / "lending_club_clean.csv").write_bytes(made_up("lc_clean", revision="abc"))
    assert len(load_dataset("lc_clean")) == N


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "404"),
        (b"<html>", "not a zip"),
        (zipped({"a": b""}), "holds no 3year.arff"),
        (zipped({"3year.arff": b"other"}), "wrong checksum"),
    ],
    ids=["absent", "no zip", "no member", "changed"],
)
def test_failed_download(content, cause, made_up, site, cache):
    folder, address = site
    made_up("poland_3yr", locator=f"{address}/file")
    if content:
        (folder / "file").write_bytes(content)
    with pytest.raises(DatasetUnavailableError, match=f"{cause}.*Get 3year.arff from {address}"):
        load_dataset("poland_3yr")
    assert not cache.exists()


def test_kaggle_download_goes_through_kagglehub(made_up, monkeypatch):
    from kagglehub import registry

    raw, asked = made_up("bondora"), []

    def resolve(handle, path, *, force_download, output_dir):
        asked.append((handle.owner, handle.dataset, handle.version, path))
        with open(f"{output_dir}/{path}", "wb") as file:  # noqa: PTH123
            file.write(raw)
        return file.name, handle.version

    monkeypatch.setattr(registry, "dataset_resolver", resolve)
    monkeypatch.setenv("PAMIR_SQL_OFFLINE", "0")
    assert len(load_dataset("bondora")) == N
    assert asked == [("marcobeyer", "bondora-p2p-loans", 387, "LoanData.csv")]


@pytest.fixture
def kaggle(tmp_path, monkeypatch):
    """Points kagglehub at a server on loopback, which answers with `respond(request)`."""
    from kagglesdk import kaggle_env

    finished = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.respond()
            finished.wait(30)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(kaggle_env._env_to_endpoint, kaggle_env.KaggleEnv.PROD, address)
        monkeypatch.setattr("kagglehub.clients.get_kaggle_credentials", lambda: None)
        monkeypatch.setenv("KAGGLE_API_ENVIRONMENT", "PROD")
        monkeypatch.setenv("KAGGLE_API_TOKEN", "made-up")
        monkeypatch.setenv("PAMIR_SQL_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield lambda respond: setattr(Handler, "respond", respond)
        finished.set()
        server.shutdown()


def answer(content, length):
    def respond(request):
        request.send_response(200)
        request.send_header("Content-Type", "text/csv")
        request.send_header("Content-Length", str(length))
        request.end_headers()
        request.wfile.write(content)

    return respond


def test_kaggle_download_from_a_server(made_up, kaggle):
    raw = made_up("bondora")
    kaggle(answer(raw, len(raw)))
    assert len(load_dataset("bondora")) == N


@pytest.mark.parametrize("respond", [lambda _: None, answer(b"a,b", 99)], ids=["mute", "midway"])
def test_a_stalled_kaggle_server_is_given_up(respond, kaggle, cache, monkeypatch):
    monkeypatch.setattr(download, "_TIMEOUT_SECONDS", 0.3)
    kaggle(respond)
    with pytest.raises(DatasetUnavailableError, match=r"nothing came from Kaggle.*Get LoanData"):
        load_dataset("bondora")
    assert not cache.exists()


def test_a_link_to_kaggle_names_the_dataset_that_is_downloaded():
    for info in map(dataset_info, list_datasets()):
        if "kaggle.com" in info["homepage"]:
            assert info["homepage"].endswith(f"/datasets/{info['source']['locator']}")


def test_ids_and_facts():
    assert len(list_datasets()) == 19
    info = dataset_info("taiwan")
    assert (info["n_rows"], info["n_defaults"], info["n_features"]) == (30000, 6636, 23)
    with pytest.raises(ValueError, match="Did you mean 'taiwan'"):
        check_id("Taiwn")
    with pytest.raises(ValueError, match="The ids are bankruptcy, "):
        load_dataset("../x")
    with pytest.raises(ValueError, match="max_n must be a whole number"):
        load_dataset("taiwan", max_n=0)
