"""What real exports do, and what a stored book makes of it."""

import io
import json
import shutil
import signal
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from processes import python
from support import DEMO_ROLES as ROLES

from pamir_sql import Dataset, Warehouse
from pamir_sql.api import books
from pamir_sql.catalog import demo_export
from pamir_sql.cli import run
from pamir_sql.datasets import parking
from pamir_sql.errors import WarehouseError

pytestmark = pytest.mark.filterwarnings("ignore:Counted .* as no default")

STORED = {"attributes": ["product", "income", "online"], "exposure": "amount", "loss": "lost"}
JAN, FEB, MAR = date(2021, 1, 31), date(2021, 2, 28), date(2021, 3, 31)
JANUARY, FEBRUARY = (demo_export(day, n=3000) for day in (JAN, FEB))
NEW = FEBRUARY.filter(pl.col("opened") > JAN)
TABLES = ("_books", "_loads", "_loans", "_attributes", "_committed", "_results", "_evaluations")

SMALL = """loan,opened,status,defaulted,code,note
007,15/01/2020,Charged Off,20/06/2020,2A,
008,16/01/2020,Current,,B,
009,17/01/2020,Current,,C,
"""


@pytest.fixture(scope="module")
def january_file(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("january") / "pamir.duckdb")
    warehouse.load(JANUARY, book="cards", as_of=JAN, **ROLES, **STORED)
    warehouse.import_scores(JANUARY, name="prod", dataset="cards", score="pd", kind="probability")
    return warehouse.path


@pytest.fixture
def cards(january_file, tmp_path):
    return Warehouse(shutil.copy(january_file, tmp_path))


@pytest.fixture
def load_text(memory, tmp_path, request):
    """Loads CSV text into a book of the test's own, and gives the book's loans."""

    def load(text, as_of, **options):
        (path := tmp_path / "export.csv").write_text(text)
        memory.load(path, book=request.node.name, as_of=as_of, **options)
        columns = "*, attributes['code'] as code, attributes['note'] as note"
        query = f"select {columns} from loans where book = ? order by pos"
        return memory.sql(query, [request.node.name])

    return load


def contents(warehouse):
    parts = (f"select '{name}', count(*), bit_xor(hash(t)) from {name} as t" for name in TABLES)
    return sorted(warehouse.sql(" union all ".join(parts)).rows())


def loans(warehouse):
    return warehouse.sql(
        "select * exclude (book_id, attributes), attributes['product'], attributes['income'], "
        "attributes['online'] from loans order by pos"
    )


def changed(export, loan, /, **values):
    return export.with_columns(
        pl.when(pl.col("loan") == loan).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


def test_two_loads_equal_one_of_the_later_export_however_it_is_written(
    cards, tmp_path, monkeypatch
):
    monkeypatch.setattr(parking, "MOST_ROWS_IN_MEMORY", JANUARY.height)
    shouted = FEBRUARY.with_columns(
        pl.col("status").str.to_uppercase(), pl.col("online").cast(pl.String).str.to_uppercase()
    )
    shouted.select(reversed(FEBRUARY.columns)).rename(str.upper).write_csv(
        path := tmp_path / "export.csv", separator=";", decimal_comma=True
    )
    counts = cards.load(path, book="cards", as_of=FEB)
    assert counts.select("n_new", "n_not_applied").row(0) == (NEW.height, 0)
    once = Warehouse(":memory:")
    once.load(Dataset.from_frame(FEBRUARY, name="cards", as_of=FEB, **ROLES, **STORED))
    assert_frame_equal(loans(cards), loans(once))
    assert cards.books()["n_defaults"].item() == once.books()["n_defaults"].item()
    # What a Dataset was read with is remembered too.
    assert once.load(path, book="cards", as_of=MAR)["n_unchanged"].item() == FEBRUARY.height


@pytest.mark.parametrize("export", [FEBRUARY, NEW], ids=["full", "new only"])
def test_the_same_export_again_changes_nothing(cards, export):
    for _ in range(2):
        before = contents(cards)
        cards.load(export, book="cards", as_of=FEB, **ROLES, **STORED)
        cards.import_scores(export, name="prod", dataset="cards")
    assert contents(cards) == before


def test_differences_are_shown_and_stand_until_restated(cards):
    bad = JANUARY.filter(status="Charged Off").row(0, named=True)
    export = changed(JANUARY, bad["loan"], status="Current", defaulted=None, product="boat")
    with pytest.warns(UserWarning, match="first recorded") as caught:
        counts = cards.load(export, book="cards", as_of=FEB)
    assert counts.select("n_changed", "n_not_applied").row(0) == (0, 2)
    message = str(caught[0].message)
    assert f"'defaulted' of 1 loan: '{bad['loan']}' keeps {bad['defaulted']}, not none" in message
    assert f"keeps '{bad['product']}', not 'boat'" in message
    assert cards.load(export, book="cards", as_of=FEB, restate=True)["n_changed"].item() == 1
    query = "select default_time, attributes['product'] from loans where id = ?"
    assert cards.sql(query, [bad["loan"]]).row(0) == (None, "boat")


def test_a_renamed_status_is_refused_until_it_is_placed(cards):
    renamed = FEBRUARY.with_columns(pl.col("status").replace("Charged Off", "Written Off"))
    with pytest.raises(
        ValueError, match=r"'Written Off', which no earlier.*positive='Written Off'"
    ):
        cards.load(renamed, book="cards", as_of=FEB)
    cards.load(renamed, book="cards", as_of=FEB, positive="Written Off")
    assert loans(cards)["default_time"].count() == FEBRUARY["defaulted"].count()
    for export in (renamed, FEBRUARY):
        assert cards.load(export, book="cards", as_of=MAR)["n_unchanged"].item() == len(export)


OLD, YOUNG = JANUARY.filter(status="Current")["loan"][0], NEW["loan"][0]


def as_dataset(export, **options):
    options = ROLES | STORED | {"negative": ["Current", "Fully Paid"]} | options
    return Dataset.from_frame(export, name="cards", as_of=FEB, **options)


BAD_LOADS = {
    "is before that": (JANUARY, {"as_of": "2021-01-30"}),
    "pass as_of=": (FEBRUARY, {"as_of": None}),
    "is after today": (FEBRUARY, {"as_of": "2999-01-01"}),
    "is after as_of": (FEBRUARY, {"as_of": "2021-02-14"}),
    "cannot change it to 6mo": (FEBRUARY, {"horizon": "6mo"}),
    "first load needs id=, time=": (FEBRUARY, {"book": "card"}),
    "no column 'loan'": (FEBRUARY.drop("loan"), {}),
    "no column 'channel'": (FEBRUARY, {"attributes": "channel"}),
    "1 repeated id": (pl.concat([FEBRUARY, NEW.head(1)]), {}),
    "has no id": (changed(FEBRUARY, OLD, loan=None), {}),
    "another spelling of the id": (FEBRUARY.with_columns(pl.col("loan").str.to_lowercase()), {}),
    f"no origination date for .*{YOUNG}": (FEBRUARY.select("loan", "status", "defaulted"), {}),
    f"no date for the default of 1 loan.*{OLD}": (changed(JANUARY, OLD, status="Charged Off"), {}),
    "before the origination": (
        changed(JANUARY, OLD, status="Charged Off", defaulted=date(2001, 1, 1)).drop("opened"),
        {},
    ),
    "no status in 'status' says which": (FEBRUARY.rename({"status": "state"}), {}),
    "cannot be complete": (FEBRUARY.drop("status", "defaulted"), {"outcomes_complete": True}),
    f"no amount lent.*{YOUNG}": (FEBRUARY.drop("amount"), {}),
    "'income' holds 'high'": (FEBRUARY.with_columns(income=pl.lit("high")), {}),
    "cannot turn it into text": (FEBRUARY, {"text": "income"}),
    "in both": (FEBRUARY, {"positive": "Late", "negative": "late"}),
    "has been read already": (as_dataset(FEBRUARY), {"id": "loan"}),
    "is the export of 2021-02-28": (as_dataset(FEBRUARY), {"as_of": MAR}),
    "needs ids and default dates": (as_dataset(FEBRUARY, id=None), {}),
    "holds 'Sold'": (changed(FEBRUARY, OLD, status="Sold"), {}),
}


def test_a_bad_export_is_refused_and_changes_nothing(cards):
    before = contents(cards)
    for message, (source, options) in BAD_LOADS.items():
        with pytest.raises(ValueError, match=message):
            cards.load(source, **{"book": "cards", "as_of": FEB} | options)
    sold = as_dataset(changed(FEBRUARY, OLD, status="Sold"))
    with pytest.raises(ValueError, match="holds 'Sold'"):
        cards.load(sold)
    with pytest.raises(ValueError, match="takes 'Sold' for no default"):
        cards.load(sold, positive="Sold")
    with pytest.raises(TypeError, match="Did you mean 'horizon'"):
        cards.load(FEBRUARY, book="cards", as_of=FEB, horizont="12mo")
    assert contents(cards) == before


def test_only_an_export_with_outcomes_moves_the_clock(cards):
    def clock(export, **options):
        return cards.load(export, book="cards", as_of=FEB, **options)["outcomes_until"].item()

    assert clock(NEW.drop("status", "defaulted", "lost")) == JAN
    assert clock(FEBRUARY, outcomes_complete=False) == JAN
    with pytest.warns(UserWarning, match="matures no loan"):
        assert clock(FEBRUARY.select("loan", "income")) == JAN
    # The book knows the dates of these defaults already.
    assert clock(FEBRUARY.select("loan", "status")) == FEB


def test_what_an_export_lacks_is_said_and_can_be_filled_in(cards):
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        cards.load(changed(NEW, YOUNG, status=None).drop("product"), book="cards", as_of=FEB)
    left_out, lacking = (str(each.message) for each in caught)
    assert left_out == "Left out 1 row with no 'status'."
    assert "has no column 'product'" in lacking
    counts = cards.load(NEW, book="cards", as_of=FEB)
    assert counts.select("n_new", "n_changed").row(0) == (1, NEW.height - 1)


def test_a_small_month_is_read_like_the_first_export(load_text):
    load_text(SMALL, "2020-12-31", **ROLES, attributes=["code", "note"])
    month = "loan,opened,status,defaulted,code,note\n010,02/01/2021,Current,,01,new\n"
    loan = load_text(month, "2021-02-28").row(-1, named=True)
    assert (loan["id"], loan["time"]) == ("010", datetime(2021, 1, 2))
    assert (loan["code"], loan["note"]) == ("01", "new")
    defaults = load_text("loan,status,defaulted\n008,Charged Off,03/02/2021\n", "2021-03-31")
    assert defaults["default_time"][1] == datetime(2021, 2, 3)
    with pytest.raises(ValueError, match=r"another spelling.*'9'.*The book has '009'"):
        load_text("loan,opened,status\n9,17/01/2020,Current\n", "2021-03-31")


def test_a_first_export_needs_a_default(load_text):
    with pytest.raises(ValueError, match="never holds 'Charged Off'"):
        load_text(SMALL.replace("Charged Off", "Current"), "2020-12-31", **ROLES)
    zeros = SMALL.replace("Charged Off", "0").replace("Current", "0")
    with pytest.raises(ValueError, match="no loan is a default"):
        load_text(zeros, "2020-12-31", **ROLES | {"positive": None})


def test_later_times_are_put_on_the_books_own_clock(memory):
    first = JANUARY.with_columns(
        pl.col("opened", "defaulted").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    )
    memory.load(first, book="tokyo", as_of=JAN, **ROLES)
    in_utc = first.with_columns(pl.col("opened", "defaulted").dt.convert_time_zone(str(UTC)))
    counts = memory.load(in_utc, book="tokyo", as_of=FEB, restate=True)
    assert counts["n_unchanged"].item() == JANUARY.height


def test_attributes_and_amounts_added_later_were_not_there_before(warehouse):
    warehouse.load(JANUARY, book="cards", as_of=JAN, **ROLES)
    warehouse.import_scores(JANUARY, name="prod", dataset="cards", score="pd", kind="probability")

    def january():
        return [warehouse.judged("prod", as_of=JAN).sort("id"), warehouse.drift("prod", as_of=JAN)]

    before = january()
    with pytest.raises(ValueError, match=f"no amount lent for {JANUARY.height:,} loans"):
        warehouse.load(NEW, book="cards", as_of=FEB, **STORED)
    warehouse.load(FEBRUARY, book="cards", as_of=FEB, **STORED)
    assert warehouse.validate("prod", by="product", weighted=True).height == 3
    for now, then in zip(january(), before, strict=True):
        assert_frame_equal(now, then)
    with pytest.raises(ValueError, match="has no attribute product"):
        warehouse.validate("prod", by="product", as_of=JAN)


def test_the_warehouse_is_free_while_the_file_is_read(cards, monkeypatch):
    read_export = books.read_export

    def overtaken(*arguments):
        monkeypatch.undo()
        code = "import sys, duckdb; duckdb.connect(sys.argv[1])"
        with python(code, cards.path) as other:
            assert other.wait() == 0
        cards.load(FEBRUARY, book="cards", as_of=MAR)
        return read_export(*arguments)

    monkeypatch.setattr(books, "read_export", overtaken)
    with pytest.raises(ValueError, match="loaded as of 2021-03-31"):
        cards.load(FEBRUARY, book="cards", as_of=FEB)


KILLED_LOAD = """
import os, signal, sys
from pamir_sql import Warehouse, engine
from pamir_sql.catalog import demo_export
from pamir_sql.storage import loads

_, path, last_step = sys.argv

def dying(function, names_the_step):
    def call(*arguments, **keywords):
        result = function(*arguments, **keywords)
        if names_the_step(arguments):
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    return call

engine.script = dying(engine.script, lambda arguments: arguments[1] == last_step)
loads.take_in = dying(loads.take_in, lambda _: True)
Warehouse(path).load(demo_export("2021-02-28", n=3000), book="cards", as_of="2021-02-28")
"""


@pytest.mark.parametrize("last_step", ["books/revise_attribute", "books/judge_again", "commit"])
def test_a_killed_load_leaves_the_book_as_before_or_as_after(cards, last_step, tmp_path):
    unbroken = Warehouse(shutil.copy(cards.path, tmp_path / "unbroken.duckdb"))
    before = contents(unbroken)
    unbroken.load(FEBRUARY, book="cards", as_of=FEB)
    after = contents(unbroken)
    with python(KILLED_LOAD, cards.path, last_step) as process:
        assert process.wait() == -signal.SIGKILL
    assert contents(cards) == (after if last_step == "commit" else before)
    cards.load(FEBRUARY, book="cards", as_of=FEB)
    assert contents(cards) == after != before


def test_a_later_import_adds_to_the_run(cards):
    cards.load(FEBRUARY, book="cards", as_of=FEB)
    late = {"as_of": FEB + timedelta(365), "book": "cards"}
    cards.load(FEBRUARY, **late)
    assert cards.validate("prod")["coverage"].item() == JANUARY.height / FEBRUARY.height
    with pytest.warns(UserWarning, match="Left out 1 of the scores.*'stranger'"):
        cards.import_scores(
            pl.concat([NEW, NEW, changed(NEW.head(1), YOUNG, loan="stranger")]),
            name="prod",
            dataset=as_dataset(NEW.vstack(JANUARY)),
            tags={"checked": "yes"},
        )
    assert cards.validate("prod").select("n", "coverage").row(0) == (FEBRUARY.height, 1)
    assert json.loads(cards.runs()["tags"].item()) == {"checked": "yes"}


@pytest.mark.parametrize(
    ("stated", "stored"),
    [
        ({"score": "bureau_score", "kind": "points"}, -pl.col("bureau_score")),
        ({"score": "grade", "grades": [*"ABCDEFG"]}, pl.col("grade").rank("dense")),
    ],
)
def test_a_later_import_is_read_like_the_first(cards, stated, stored):
    january, february = (export.rename({"loan": "key"}) for export in (JANUARY, FEBRUARY))
    cards.load(FEBRUARY, book="cards", as_of=FEB)
    # February's loans are newer than all of these, and so just not scored yet.
    cards.import_scores(january, name="other", dataset="cards", id="key", **stated)
    run_id = cards.import_scores(february, name="other", dataset="cards")["run_id"].item()
    scores = cards.sql("select score from committed where run_id = ? order by id", [run_id])
    assert scores["score"].to_list() == february.sort("key").select(stored).to_series().to_list()
    assert cards.validate("other", as_of=JAN)["backtest"].item()
    assert cards.compare("prod", "other")["n"].item() == cards.validate("prod")["n"].item()


BAD_IMPORTS = {
    f"another score already for 1 .*{OLD}": (changed(FEBRUARY, OLD, pd=0.5), {}),
    f"more than one score.*{YOUNG}": (NEW.vstack(changed(NEW, YOUNG, pd=0.5)), {}),
    f"no score for 1 .*{YOUNG}.*partial=True": (NEW.tail(-1), {}),
    f"no score for 1 .*{NEW['loan'][-1]}": (changed(NEW, NEW["loan"][-1], pd=None), {}),
    "none of the scores": (NEW.with_columns(loan="X" + pl.col("loan")), {}),
    "no probability": (NEW.with_columns(pl.col("pd") * 100), {}),
    "first imported with kind='probability'": (NEW, {"kind": "risk"}),
    "first imported without trained_until=": (NEW, {"trained_until": JAN}),
    "must say what its scores are": (FEBRUARY, {"name": "other", "score": "pd"}),
    "pass score=": (FEBRUARY, {"name": "other", "kind": "risk"}),
    "leave out target=": (FEBRUARY, {"target": "status"}),
    "no stored book 'card'": (FEBRUARY, {"dataset": "card"}),
}


def test_a_bad_import_is_refused_and_changes_nothing(cards):
    cards.load(FEBRUARY, book="cards", as_of=FEB)
    before = contents(cards)
    for message, (source, options) in BAD_IMPORTS.items():
        with pytest.raises(ValueError, match=message):
            cards.import_scores(source, **{"name": "prod", "dataset": "cards"} | options)
    assert contents(cards) == before


def test_deleting_a_book_takes_its_runs_and_nothing_else(cards):
    cards.import_scores(JANUARY, name="apart", dataset="once", score="pd", as_of=JAN, **ROLES)
    cards.load(JANUARY, book="other", as_of=JAN, **ROLES)
    with pytest.raises(ValueError, match="Did you mean 'cards'"):
        cards.delete_book("card")
    lock = cards.store.claim(cards.run("prod")["run_id"])
    with pytest.raises(WarehouseError, match="still running"):
        cards.delete_book("cards")
    cards.store.let_go(lock)
    cards.delete_book("cards")
    assert cards.runs()["model"].to_list() == ["apart"]
    assert cards.books()["book"].to_list() == ["other"]
    counts = {table: n for table, n, _ in contents(cards)}
    assert (counts["_loans"], counts["_attributes"]) == (2 * JANUARY.height, 0)
    assert counts["_committed"] == JANUARY.height


def test_the_command_line(warehouse, tmp_path, monkeypatch, capsys):
    def command(line, status=0):
        assert run([*line.split(), "--warehouse", str(warehouse.path)]) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    for name, export in {"jan": JANUARY, "feb": NEW}.items():
        export.with_columns(pl.col("status") == "Charged Off").write_csv(f"{name}.csv")
    roles = "--id loan --time opened --target status --outcome-time defaulted --horizon 12mo"
    command(f"load jan.csv --book cards --as-of {JAN} {roles} --attributes product,income")
    command("import jan.csv --name prod --dataset cards --score pd --kind probability")
    assert "pass --as-of" in command("load feb.csv --book cards", status=2).err
    loaded = command(f"load feb.csv --book cards --as-of {FEB} --outcomes-complete --format json")
    [counts] = json.loads(loaded.out)
    assert (counts["n_new"], counts["outcomes_until"]) == (NEW.height, str(FEB))
    command("import feb.csv --name prod --dataset cards")
    assert warehouse.results("prod")["n_scored"].item() == FEBRUARY.height
    assert "product, income" in command("books").out

    for answer, status, n_books in (("n", 1, 1), ("y", 0, 0)):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{answer}\n"))
        assert "its 1 run ('prod')?" in command("delete-book cards", status).err
        assert warehouse.books().height == n_books
