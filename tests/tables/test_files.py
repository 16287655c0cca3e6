import csv
import io
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from pamir_sql import Dataset, demo_book
from pamir_sql.datasets import read_table
from pamir_sql.datasets.score_files import scores_by_id
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import Request

ROLES = {"target": "status", "positive": "Charged Off", "time": "opened", "id": "loan"}


@pytest.fixture(scope="module")
def loans():
    book = demo_book(300)
    return book.X.with_columns(
        loan=book.id.str.strip_prefix("L"),
        opened=book.time.dt.date().reverse(),
        status=pl.Series(["Fully Paid", "Charged Off"]).gather(book.y),
        city=pl.Series(["São Paulo", 'The "Loop"; Chicago', "Paris,\nTX"] * 100),
        owner=pl.col("age") > 40,
    )


@pytest.fixture
def save(tmp_path):
    def write(content, name="it's [a] book*.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def dated(form):
    return lambda loans: loans.write_csv(date_format=form)


FORMS = {
    "clean": lambda loans: loans.write_csv(),
    "semicolons": lambda loans: loans.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": lambda loans: loans.write_csv(decimal_comma=True),
    "tabs": lambda loans: loans.write_csv(separator="\t"),
    "pipes": lambda loans: loans.write_csv(separator="|"),
    "BOM and quotes": lambda loans: loans.write_csv(include_bom=True, quote_style="always"),
    "CRLF": lambda loans: loans.write_csv().replace("\n", "\r\n"),
    "CR": lambda loans: loans.write_csv().replace("\n", "\r"),
    "no last line end": lambda loans: loans.write_csv().rstrip(),
    "NA": lambda loans: loans.write_csv(null_value="NA"),
    "empty rows": lambda loans: loans.write_csv().replace("e\n", "e\n\n,,,\n \n", 9) + "," * 40,
    "title": lambda loans: "Loan book; 2024,,\n\n" + loans.write_csv(),
    "sep line": lambda loans: "sep=;\n" + loans.write_csv(separator=";"),
    "header case": lambda loans: loans.rename(lambda n: f" {n.upper()} ").write_csv(),
    "header spaces": lambda loans: loans.rename(lambda n: n.replace("_", " ")).write_csv(),
    "spaces": lambda loans: loans.write_csv(separator="|").replace("|", "| "),
    "separator at the end": lambda loans: loans.write_csv(line_terminator=",\n"),
    "and not in the header": lambda loans: loans.write_csv(line_terminator=",\n").replace(
        ",\n", "\n", 1
    ),
    **{
        form: dated(form)
        for form in ("%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%Y%m%d", "%d-%b-%y", "%B %-d %Y")
    },
}


def assert_same(book, loans):
    expected = Dataset.from_frame(loans, name="a", **ROLES)
    assert book.X.rows() == expected.X.rows()
    assert book.fingerprint == expected.fingerprint


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("form", FORMS)
def test_csv_as_people_save_it(form, loans, save):
    assert_same(Dataset.from_file(save(FORMS[form](loans)), **ROLES), loans)


def test_parquet_and_excel(loans, tmp_path):
    loans.write_parquet(tmp_path / "q[1].parquet")
    with xlsxwriter.Workbook(tmp_path / "q[1].xlsx") as workbook:
        workbook.add_worksheet("Notes").write_row(0, 0, ["status", "what became of the loan"])
        sheet = workbook.add_worksheet("Loans")
        sheet.write("B2", "Loan book")
        loans.write_excel(workbook, sheet, position="B4")
    for path in tmp_path.iterdir():
        book = Dataset.from_file(path, **ROLES)
        assert book.name == "q[1]"
        assert_same(book, loans)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings_are_asked_for(encoding, loans, save):
    path = save(loans.write_csv().encode(encoding))
    with pytest.raises(ValueError, match=r"line \d is not UTF-8.*encoding="):
        Dataset.from_file(path, **ROLES)
    assert_same(Dataset.from_file(path, encoding=encoding, **ROLES), loans)


LONG = "y,x\n" + "0,1.5\n1,2\n" * 24_999


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\n \n", "is empty"),
        ("y,x\n", "a header but no rows"),
        ("y,x\n,\n\n", "a header but no rows"),
        ("y,x,z\n0,1,2\n1,2\n", "line 3: 2 cells where the header has 3"),
        ("y,x\n0,1\n1,2,\n", "line 3: 3 cells where the header has 2"),
        ('Title\n\ny,x\n0,"a\nb"\n\n1\n', "line 7: 1 cell where"),
        ('y,x\n0,a\n1,"b\n0,c\n', "line 3: a quote is not closed"),
        ("Title\nyy;x\n0;1,5\n", "no column 'y'. Did you mean 'yy'"),
        ("bad;amount\n0;1,5\n", "Its columns are 'bad', 'amount'"),
        ("bad,flag\n0,n\n1,y\n0,y\n1,y\n", "Its columns are 'bad', 'flag'"),
        ("y,x,x \n0,1,2\n", "more than one column named 'x'"),
        ("y,x\n0,1\n0,2\n", "one class only"),
        ("y,x\n0,1\n\n1,2\n2,3\n", "line 5: column 'y' holds '2'.*positive="),
        (LONG + "0,unknown\n", "line 50000: column 'x' holds 'unknown'.*missing=.*text="),
        (LONG + "0\n", "line 50000: 1 cell"),
        (LONG.encode() + b"0,\xe9\n", "line 50000 is not UTF-8"),
        ('y,x\n0,"1,234"\n1,5\n', "line 2: .*'1,234'.*decimal="),
        ("y\tx\n0\t5\n1\t1.234\n", "line 3: .*'1.234'.*decimal="),
        ("y;x\n0;1,5\n1;2,5\n1;1.5\n", "line 4: .*'1.5', which is not a number with ','"),
        ("y,x\n0,$5\n1,€6\n", "line 3: .*one currency"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_refusals_name_the_place_and_the_way_out(content, message, save):
    with pytest.raises(ValueError, match=message):
        Dataset.from_file(save(content), target="y")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.parquet", {}, "cannot be read as Parquet"),
        ("a.xlsx", {}, "cannot be read as a workbook"),
        ("a.csv.gz", {}, "cannot be unpacked"),
        ("a.csv", {"encoding": "klingon"}, "encoding must be"),
        ("a.csv", {"separator": "::"}, "separator must be"),
        ("a.csv", {"decimal": "'"}, "decimal must be"),
        ("a.csv", {"date_format": "dd/mm/yyyy"}, "date_format must be"),
        ("a.csv", {"text": "yy"}, "Did you mean 'y'"),
    ],
)
def test_wrong_files_and_options(name, options, message, save):
    with pytest.raises(ValueError, match=message):
        Dataset.from_file(save("y\n0\n1\n", name), target="y", **options)


def test_no_such_file(tmp_path):
    with pytest.raises(ValueError, match=r"Cannot read .*absent.csv: No such file"):
        Dataset.from_file(tmp_path / "absent.csv", target="y")


def column(save, cells, separator=",", **options):
    text = io.StringIO()
    rows = [["y", "x"], *([i % 2, cell] for i, cell in enumerate(cells))]
    csv.writer(text, delimiter=separator).writerows(rows)
    book = Dataset.from_file(save(text.getvalue()), target="y", **options)
    return (book.time if "time" in options else book.X["x"]).to_list()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234.5", "12,34,567", "-.5", "1e3 "], {}, [1234.5, 1234567, -0.5, 1000]),
        (["1.234,5", "1 234", "1\u00a0234,5", "1.500"], {}, [1234.5, 1234, 1234.5, 1500]),
        (["$1,200.50", "-$3", "($4)", "5-", "\u22126"], {}, [1200.5, -3, -4, -5, -6]),
        (["12.3%", "7 %", "-0.5%"], {}, [0.123, 0.07, -0.005]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["1", "None", "NaN", "?", "-999.0"], {"missing": ["?", -999]}, [1, *[None] * 4]),
        (["007", "NA", ""], {"text": "X"}, ["007", "NA", None]),
        (["None", "NA", " house "], {}, ["None", None, "house"]),
        (["TRUE", "false", ""], {}, [True, False, None]),
        (["e\u0301\u00a0a", "é a"], {}, ["é a", "é a"]),
        # What the sample does not show.
        ([*[""] * 300, "1.5"], {}, [*[None] * 300, 1.5]),
        ([*["1"] * 300, "1,5"], {"separator": ";"}, [*[1] * 300, 1.5]),
        ([*["0,5"] * 300, "1.500"], {"separator": ";"}, [*[0.5] * 300, 1500]),
    ],
)
def test_cells(cells, options, expected, save):
    assert column(save, cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        (["01/02/2020", "13/02/2020"], {}, datetime(2020, 2, 1)),
        (["01/02/2020", "02/13/2020"], {}, datetime(2020, 1, 2)),
        (["01/02/20", "13/02/2020"], {}, datetime(2020, 2, 1)),
        (["01/01/2020", "02/02/2020"], {}, datetime(2020, 1, 1)),
        (["01/02/2020", "01/03/2020 10:30"], {"date_format": "%d/%m/%Y"}, datetime(2020, 2, 1)),
        (["202001", "202002"], {"date_format": "%Y%m"}, datetime(2020, 1, 1)),
        (["1/2/2020 3:04 PM", "1/13/2020 12:00:01 AM"], {}, datetime(2020, 1, 2, 15, 4)),
        (
            ["2020-01-02 03:04:05.678000000", "2021-01-01"],
            {},
            datetime(2020, 1, 2, 3, 4, 5, 678000),
        ),
        (
            ["2020-01-02T03:00+02:00", "2020-01-02T02:00:00Z"],
            {},
            datetime(2020, 1, 2, 1, tzinfo=UTC),
        ),
        (["2020-01-02 03:00:00 UTC"] * 2, {}, datetime(2020, 1, 2, 3, tzinfo=UTC)),
        (["Dec-2011", "2012-01"], {}, datetime(2011, 12, 1)),
        (["31JAN2020", "1 March 2020", "May 3, 2020"], {}, datetime(2020, 1, 31)),
    ],
)
def test_dates(cells, options, first, save):
    assert column(save, cells, time="x", **options)[0] == first


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["01/02/2020", "03/04/2020"],
            "line 2: .*date_format='%d/%m/%Y' or date_format='%m/%d/%Y'",
        ),
        (["20-01-15", "21-02-16"], "two ways"),
        (["13/01/2020", "14/01/2020", "01/13/2020"], "line 4: .*not a date like the others"),
        (["2020-01-01", "2020-02-30"], "line 3: column 'x' holds '2020-02-30'"),
        (["2020-01-01", ""], "line 3: column 'x' has no date"),
        (["2020-01-01T00:00Z", "2020-01-01T00:00"], "line 3: .*not a date like the others"),
    ],
)
def test_doubtful_dates(cells, message, save):
    with pytest.raises(ValueError, match=message):
        column(save, cells, time="x")


def test_awkward_column_names(save):
    path = save("y;*;^a.*$;a;index;time\n0;1,5;2,5;x;4;2020-01-02\n1;1;2;z;4;2020-01-01\n")
    with pytest.raises(ValueError, match="for a pattern"):
        Dataset.from_file(path, target="y")
    book = Dataset.from_file(path, target="y", time="time", drop=["*", "^a.*$"])
    assert book.X.row(1, named=True) == {"a": "x", "index": 4}


@pytest.mark.parametrize("separator", ",;")
def test_long_whole_numbers_keep_their_digits(separator, save):
    text = "account,x\n123456789012345677,1.5\nNone,2\n".replace(",", separator)
    assert read_table(save(text))["account"].to_list() == [123456789012345677, None]


def test_loose_quotes_lose_no_row(save):
    path = save('y,x\n0,5" disk\n1,7" disk\n0, "a, b"\n')
    assert read_table(path)["x"].to_list() == ['5" disk', '7" disk', "a, b"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.text('a ,"\n', max_size=3), min_size=2, max_size=4), min_size=1))
def test_rows_and_lines_match_the_csv_module(tmp_path_factory, rows):
    rows = [["x", *row[1:]] for row in [[*"xxx"], *rows]]
    text, lines = io.StringIO(), []
    for row in [[*"ybc"], *rows]:
        lines.append(f"line {text.getvalue().count(chr(10)) + 1}")
        csv.writer(text).writerow(row)
    path = tmp_path_factory.mktemp("rows") / "a.csv"
    path.write_bytes(text.getvalue().encode())
    ragged = [line for line, row in zip(lines[1:], rows, strict=True) if len(row) != 3]
    if ragged:
        with pytest.raises(ValueError, match=f"{ragged[0]}:"):
            open_table(path, Request(["y"]))
    else:
        table = open_table(path, Request(["y"]))
        assert [table.place(i) for i in range(len(rows))] == lines[1:]
        assert [cell.strip() for cell in table["c"]] == [row[2].strip() for row in rows]


def test_columns_and_rows_that_are_left_out_are_not_judged(save):
    path = save(",y,x,junk\n0,0,1,1\n1,1,2,oops\n2,,Total,2\n")
    with pytest.warns(UserWarning, match="(?i)left out") as caught:
        book = Dataset.from_file(path, target="y", drop="junk")
    assert book.X.to_dict(as_series=False) == {"x": [1, 2]}
    assert "'unnamed column 1'" in str(caught[1].message)


def test_reading_some_columns_still_checks_every_row(save):
    path = save("Loan ID,other,Score\n007,x,0.5\n8,1,\n")
    assert read_table(path, select="score").to_dict(as_series=False) == {"score": [0.5]}
    ids, scores = scores_by_id(path, {"id": "loan_id"}, score="score")
    assert (ids.to_list(), scores.values.to_list()) == (["007", "8"], [0.5, None])
    with pytest.raises(ValueError, match="line 3: 4 cells"):
        read_table(save("a,b,c\n1,2,3\n1,2,3,4\n"), select="a")


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


def test_excel_cells_and_sheets(tmp_path):
    rows = [[], ["y", "x"], [0, 0.123456789012345], [], [1, 1e-12], [0, "n/a"]]
    path = workbook(tmp_path / "a.xlsx", good=rows, bad=[*rows, [1, "oops"]], empty=[])
    for sheet in ("good", 1, "1"):
        book = Dataset.from_file(path, target="y", sheet=sheet)
        assert book.X["x"].to_list() == [0.123456789012345, 1e-12, None]
    for sheet, message in {
        None: "more than one sheet: 'good', 'bad'",
        "bad": "row 7: column 'x' holds 'oops'",
        "other": "no sheet 'other'",
        "empty": "is empty",
    }.items():
        with pytest.raises(ValueError, match=message):
            Dataset.from_file(path, target="y", sheet=sheet)
    with pytest.raises(ValueError, match="a header but no rows"):
        Dataset.from_file(workbook(path, only=[["y", "x"]]), target="y")


def test_excel_numbers_stored_as_text(tmp_path):
    path = workbook(tmp_path / "a.xlsx", a=[["rate", "amount"], ["0,95", "36.800"]])
    assert read_table(path).rows() == [(0.95, 36800)]


def test_prosper_as_a_new_user_tries_it(shared):
    path = shared / "data" / "prosper_sample.csv"
    roles = {
        "target": "LoanStatus",
        "positive": ["Chargedoff", "Defaulted"],
        "negative": "Completed",
        "time": "LoanOriginationDate",
    }
    window = {"horizon": "12mo", "outcome_time": "ClosedDate"}
    for options, size in (({}, (1281, 388)), (window, (2765, 388 - 237))):
        with pytest.warns(UserWarning, match="."):
            book = Dataset.from_file(path, **roles, **options)
        assert (len(book), book.y.sum()) == size
    with pytest.raises(ValueError, match="'LoanKey' has 3 repeated ids"):
        Dataset.from_file(path, **roles, id="LoanKey")
