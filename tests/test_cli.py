import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import typer
from analyses import lender
from support import book, predict

from pamir_sql import demo_book, demo_export, evaluate
from pamir_sql.cli import app, run

MODELS = """
def by_x(X_train, y_train, X_test):
    return X_test["x"]

def broken(X_train, y_train, X_test):
    raise ValueError("no good")
"""


@pytest.fixture
def cli(warehouse, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAMIR_SQL_WAREHOUSE", str(warehouse.path))
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("my_models.py").write_text(MODELS)
    loans = book()
    loans.X.with_columns(bad=loans.y).write_csv("loans.csv")

    def cli(*arguments, status=0):
        capsys.readouterr()
        assert run([word for part in arguments for word in split(part)]) == status
        return capsys.readouterr()

    return cli


def split(part):
    return part.split() if isinstance(part, str) else part


@pytest.mark.parametrize("model", ["my_models.py:by_x", "my_models:by_x --n-jobs 2"])
def test_a_users_model_on_a_users_file(cli, memory, model):
    out, err = cli(f"run {model} --file loans.csv --target bad --lag 20 --format json")
    expected = evaluate(lambda X, y, T: T["x"], book(kind="own"), lag=20, warehouse=memory)[
        "auc"
    ].item()
    [row] = json.loads(out)
    assert (row["model"], row["dataset"], row["auc"]) == ("by_x", "loans", expected)
    assert "loans: 9 of 9 refits" in err
    table = cli("show by_x").out.splitlines()
    assert dict(zip(table[0].split(), table[2].split(), strict=True))["auc"] == f"{expected:.4f}"
    assert "auc_arrival" not in table[0]


def test_iid_import_and_the_history_commands(cli, warehouse, monkeypatch):
    own = "--file loans.csv --target bad --id row"
    cli(f"iid logistic {own} --n-seeds 2")
    cli(f"run logistic {own} --lag 20 --mode refresh --name streamed")
    cli(f"import loans.csv --name production --score x {own}")
    cli("import loans.csv --name alone --score x --target bad --kind points")
    results = warehouse.sql("from run_results order by run_id")
    assert results["fingerprint"][:3].n_unique() == 1
    assert results["auc"][2] + results["auc"][3] == pytest.approx(1)
    assert [row["protocol"] for row in json.loads(cli("runs --format json").out)] == [
        *("iid", "stream", "import", "import")
    ]
    out, err = cli("leaderboard")
    assert "loans: i.i.d., train_frac 0.7, n_seeds 2" in out
    assert "use compare" in err
    assert "auc_arrival" in cli("show streamed").out
    assert "n_calls" not in cli("show production").out
    header, _, row = cli("cutoffs production --approval 0.5").out.splitlines()[1:]
    assert dict(zip(header.split(), row.split(), strict=True))["n_approved"] == str(
        len(book()) // 2
    )
    grid = cli("replay streamed --lag 20,40 --lag 60 --mode arrival --format csv").out
    assert [row["lag"] for row in csv.DictReader(io.StringIO(grid))] == ["20", "40", "60"]

    monkeypatch.setattr(sys, "stdin", io.StringIO("n\ny\n"))
    cli("delete alone", status=1)
    assert warehouse.runs().height == 4
    cli("delete alone")
    cli("prune streamed --yes")
    assert warehouse.runs()["keep"].to_list() == ["all", "committed", "all"]


def test_a_failed_dataset_exits_with_1(cli):
    command = "run my_models.py:broken --file loans.csv --target bad --lag 20"
    assert "No fleet mean" in cli(command, "--on-error ignore", status=1).err
    assert "loans failed 9 times: ValueError: no good" in cli("show broken").err
    with pytest.raises(ValueError, match="no good"):
        cli(command, "--on-error raise")


def test_a_part_of_the_benchmark_has_no_fleet_mean(cli, real_tables):
    assert "has 2 of 19" in cli("run logistic sba south_german").err
    assert "sba: 2,102 rows" in cli("fetch sba").err
    cached = {row["id"]: row["cached"] for row in json.loads(cli("datasets --format json").out)}
    assert (cached["sba"], cached["gmsc"]) == (True, False)
    assert "cs-training.csv" in cli("fetch gmsc", status=1).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run logistic demo_sme --lag -5", "lag must be"),
        ("run logistic demo_sme --k-refit many", "--k-refit"),
        ("run logistic demo_sme --lagg 5", "--lag"),
        ("run logistic taiwain", "taiwan"),
        ("run logistic cards", "--file"),
        ("run logistic --book cards", "--file with an export of 'cards'"),
        ("run forest demo_sme", "MODEL must be"),
        ("run absent.py:model demo_sme", "absent.py"),
        ("run my_models.py:absent demo_sme", "absent"),
        ("run logistic --file loans.csv", "--target"),
        ("run logistic --target bad", "--file"),
        ("run logistic --file absent.csv --target bad", "absent.csv"),
        ("run logistic --file loans.csv --target badd", "bad"),
        ("run logistic demo_sme --lag 1y", "--horizon 12mo with --outcome-time .the"),
        ("leaderboard", "there is no warehouse"),
        ("nonsense", "No such command"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(cli, warehouse, command, message):
    out, err = cli(command, status=2)
    assert out == ""
    assert re.fullmatch(rf"error: .*{message}.*\n", err)
    assert not warehouse.path.exists()


def test_a_bad_query_or_run_is_one_line(cli, warehouse):
    evaluate(predict, book(), lag=20, warehouse=warehouse)
    for command in (["sql", "select nope from runs"], ["show", "nope"], ["replay", "nope"]):
        assert re.fullmatch(r"error: .*nope.*\n", cli(command, status=2).err)


def test_users_text_stays_text(cli, warehouse):
    evaluate(predict, book(name="=1+1"), lag=20, name="[b]\x1b[2J", warehouse=warehouse)
    query = ["sql", 'select dataset, -auc as "@a", [dataset] as names, model from run_results']
    header, row = csv.reader(io.StringIO(cli(query, "--format csv").out))
    assert (header[1], row[0], row[1][:3], row[2]) == ("'@a", "'=1+1", "-0.", '["=1+1"]')
    assert r"[b]\x1b[2J" in cli(query).out
    assert json.loads(cli(query, "--format json").out)[0]["dataset"] == "=1+1"


def test_the_demo_fits_one_screen(cli, monkeypatch):
    monkeypatch.setattr("pamir_sql.catalog.list_demo_books", lambda: [demo_book(1300)])
    out, err = cli("demo")
    assert "(synthetic)" in out
    assert sorted(re.findall(r"^ +[12]  (\w+)", out, re.MULTILINE)) == ["gbdt", "logistic"]
    assert "The lender's verdict: Replace production" in err
    assert "drift of income" in err
    assert "use compare" not in err
    assert "how far the Gini has fallen" in cli("monitor production").err
    assert Path(re.search("The report is (.*)", err)[1]).stat().st_size > 10_000
    screen = (out + err).splitlines()
    assert len(screen) <= 24
    assert max(len(line) for line in screen if "The report is" not in line) <= 100


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from pamir_sql.cli import run; run(['--help'])\n"
        "sys.exit(len({'duckdb', 'polars', 'numpy', 'pandas', 'sklearn'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_command_is_documented():
    manual = (Path(__file__).parents[1] / "docs" / "cli.md").read_text()
    assert [name for name in typer.main.get_command(app).commands if f"`{name}" not in manual] == []


def test_a_run_takes_its_options_from_the_stored_book(cli, warehouse):
    export = lender.export(0).with_columns(status=pl.format("bad: {}", "bad")).drop("bad")
    export.write_csv("cards.csv", separator="|")
    roles = lender.ROLES | {"target": "status", "positive": "bad: true"}
    warehouse.load(
        "cards.csv", book="cards", as_of=lender.last_day(lender.export(0)), separator="|", **roles
    )
    expected = lender.as_book(lender.export(0)).fingerprint
    assert warehouse.dataset(export, book="cards", features="x").fingerprint == expected
    [row] = json.loads(
        cli("run logistic --file cards.csv --book cards --features x --format json").out
    )
    assert (row["fingerprint"], row["book_id"]) == (expected, warehouse.books()["book_id"].item())


def test_the_demo_export_is_the_one_that_python_gives(cli):
    out = cli("demo-export --as-of 2020-06-30 --n 500 --seed 1").out
    assert out == demo_export("2020-06-30", n=500, seed=1).write_csv()


def test_a_class_is_taken_with_its_default_parameters(cli, warehouse):
    own = "--file loans.csv --target bad --features x --lag 20"
    assert "the model sees" not in cli(f"run sklearn.naive_bayes:GaussianNB {own}").err
    assert warehouse.results("GaussianNB")["status"].item() == "scored"


def test_features_that_were_not_named_are_listed(cli):
    err = cli("run logistic --file loans.csv --target bad --id row --lag 20").err
    seen = [name for name in book().X.columns if name != "row"]
    assert f"the model sees {', '.join(seen)}.\n" in err


@pytest.mark.parametrize(
    ("command", "attribute", "values"),
    [
        ("vintages book", "model", ["estate", "van"]),
        ("gains one --bins 2", "status", [17, 18]),
        ("calibration one", "grade", ["prime", "near"]),
        ("gains one --bins 2", "_", ["left", "right"]),
        ("compare one two", "model", ["estate", "van"]),
        ("compare one two", "plan_a", ["joined", "declined"]),
        ("cutoffs one two --approval 0.8", "n_children", ["none", "2+"]),
        ("cutoffs one --approval 0.8", "n_years", [1.25, 2.75]),
        ("cutoffs one --approval 0.8", "cutoff_grade_then", ["strict", "loose"]),
    ],
)
def test_a_table_shows_an_attribute_that_is_named_like_a_figure(
    cli, warehouse, command, attribute, values
):
    store_two_scores(warehouse, attribute, values)
    table = cli(command, f"--by {attribute}").out
    assert attribute in table.split()
    assert all(str(value) in table for value in values)


def test_a_figure_is_shown_as_usual_beside_an_attribute_of_its_own_name(cli, warehouse):
    store_two_scores(warehouse, "n_approved", ["few", "many"])
    assert {"n_approved_1", "few", "many"} <= set(cli("cutoffs one --by n_approved").out.split())
    export = demo_export(n=2000).with_columns(verdict=pl.lit("seen"))
    warehouse.load(
        export.select("loan", "verdict"), book="book", as_of="2025-12-31", attributes="verdict"
    )
    warehouse.import_scores(export, name="worst", dataset="book", score="pd", kind="points")
    assert cli("compare one worst --by verdict").out.split()[-1] == "one"


def test_an_idle_figure_stays_hidden_beside_an_attribute_of_its_name(cli, warehouse):
    store_two_scores(warehouse, "status", [17, 18])
    words = set(cli("validate one --by status").out.split())
    assert {"status_1", "17", "18"} <= words
    assert "status" not in words


def store_two_scores(warehouse, attribute, values):
    export = demo_export(n=2000).with_columns(
        pl.Series(attribute, values * 1000), bad=pl.col("status") == "Charged Off"
    )
    roles = {"id": "loan", "time": "opened", "outcome_time": "defaulted", "horizon": "12mo"}
    warehouse.load(
        export, book="book", as_of="2025-12-31", target="bad", attributes=attribute, **roles
    )
    for name in ("one", "two"):
        warehouse.import_scores(export, name=name, dataset="book", score="pd", kind="probability")
