"""Files with no header, and lines that are not loans."""

import polars as pl
import pytest
import xlsxwriter

from pamir_sql import Dataset
from pamir_sql.datasets import read_table

NAMES = ["account", "months", "amount", "bad"]
LOANS = [("A11", 6, 1169, 0), ("A12", 48, 5951, 1), ("A14", 12, 2096, 0)]
FOOTER = "Total amount funded in policy code 1: 460296150"


@pytest.fixture(params=[",", ";", "|", "padded", "xlsx"])
def save(request, tmp_path):
    def write(rows, form=request.param):
        if form == "xlsx":
            with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
                sheet = book.add_worksheet()
                for i, row in enumerate(rows):
                    sheet.write_row(i, 0, row)
            return tmp_path / "a.xlsx"
        if form == "padded":
            form, width = ",", max(map(len, rows))
            rows = [[*row, *[""] * (width - len(row))] for row in rows]
        return text_file(tmp_path, "".join(form.join(map(str, row)) + "\n" for row in rows))

    return write


def text_file(folder, text):
    (folder / "a.data").write_bytes(text.encode())
    return folder / "a.data"


def test_columns_names_a_file_with_no_header(save):
    table = read_table(save(LOANS), columns=NAMES)
    assert (table.columns, table.rows()) == (NAMES, LOANS)
    assert Dataset.from_file(save(LOANS), target="bad", columns=NAMES).y.tolist() == [0, 1, 0]
    assert read_table(save(LOANS), columns=NAMES, select="Amount").rows()[0] == (1169,)


def test_a_first_row_like_the_data_is_refused(save):
    message = r"no header: row 1 \('A11', '6'.*its 4 columns, in order, with columns="
    with pytest.raises(ValueError, match=message):
        read_table(save(LOANS))
    with pytest.raises(ValueError, match=message):
        Dataset.from_file(save(LOANS), target="bad")


@pytest.mark.parametrize(
    "rows",
    [
        [("A11", "", 1169, 0), *LOANS],
        [("A11", "?", 1169, 0), *LOANS],
        [("own", "yes"), ("rent", "yes"), ("own", "no")],
    ],
    ids=["gap", "question mark", "words"],
)
def test_other_first_rows_that_are_data(save, rows):
    with pytest.raises(ValueError, match="no header: row 1"):
        read_table(save(rows))


def test_a_title_is_not_the_header_of_rows_of_numbers(tmp_path):
    with pytest.raises(ValueError, match="no header: row 2"):
        read_table(text_file(tmp_path, "Loans\n1,2\n3,4\n"))


def test_a_space_as_the_separator(tmp_path):
    path = text_file(tmp_path, "".join(" ".join(map(str, loan)) + "\n" for loan in LOANS))
    assert read_table(path, columns=NAMES).rows() == LOANS
    with pytest.raises(ValueError, match=r"no header.*its 4 columns"):
        read_table(path)
    one_column = text_file(tmp_path, "loan status\nFully Paid\nCharged Off\n")
    assert read_table(one_column).columns == ["loan status"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1;2,5\n3;4,5\n", [(1, 2.5), (3, 4.5)]),
        ("a;b,1\nc d,2\n", [("a;b", 1), ("c d", 2)]),
        ("1|2|\n", [(1, 2)]),
        ('x\r,1\n"y\rz",2\r\r\n', [("x", 1), ("y\rz", 2)]),
    ],
)
def test_the_separator_of_a_file_with_no_header(tmp_path, text, rows):
    assert (
        read_table(text_file(tmp_path, text), columns=["a", "b"], select=["a", "b"]).rows() == rows
    )


def test_columns_that_do_not_fit_the_file(save):
    for names, rows in (
        (NAMES[:3], LOANS),
        ([*NAMES, "more"], LOANS),
        (NAMES[::-1], [NAMES, *LOANS]),
    ):
        with pytest.raises(ValueError, match=r"for a file with no header.* starts with 4 cells"):
            read_table(save(rows), columns=names)
    with pytest.raises(ValueError, match="a frame names its own columns"):
        read_table(pl.DataFrame({"a": [1]}), columns=["b"])


def test_headers_with_numbers_or_gaps(save):
    assert read_table(save([["account", 2019, 2020, "bad"], *LOANS])).rows() == LOANS
    assert read_table(save([["", *NAMES[1:]], *LOANS])).rows() == LOANS
    years = [[2019, 2020], [5, 6]]
    assert read_table(save(years), columns=years[0]).rows() == [(5, 6)]


@pytest.mark.parametrize("first", [["A11", "A12", "A14"], [101, 102, 103]])
def test_titles_and_footers_are_left_out_and_counted(save, first):
    loans = [(cell, *loan[1:]) for cell, loan in zip(first, LOANS, strict=True)]
    title = ["Loans that do not meet the credit policy"]
    path = save([["Notes offered"], NAMES, *loans[:2], [], title, loans[2], [], [FOOTER], [FOOTER]])
    counted = "left out 3 title or footer lines: 'Loans that do not"
    with pytest.warns(UserWarning, match=counted):
        assert read_table(path).rows() == loans
    with pytest.warns(UserWarning, match=counted):
        assert read_table(path, select="bad").rows() == [(0,), (1,), (0,)]


@pytest.mark.parametrize(
    ("first", "short"),
    [("A11", "A1"), ("101", "10"), ("101", "NA"), ("Ann Lee", "Mary Ann Smith"), ("1", "Total,9")],
)
def test_a_short_row_that_may_be_a_loan_is_refused(tmp_path, first, short):
    path = text_file(tmp_path, f"a,b,c\n{first},1,2\n{FOOTER}\n{short}\n{first},3,4\n")
    with pytest.raises(ValueError, match=r"line 4: \d cells? where the header has 3"):
        read_table(path)


def test_lines_are_still_counted_after_a_title(tmp_path):
    path = text_file(tmp_path, f"a,b\n1,1\n2,2\n{FOOTER}\n3,oops\n")
    with pytest.raises(ValueError, match="line 5: column 'b'"), pytest.warns(match="1 title"):
        read_table(path)


def test_only_the_header_ends_in_the_separator(tmp_path):
    table = read_table(text_file(tmp_path, "a|b|c|\n1|2|\n3|4|5\n"))
    assert table.to_dict(as_series=False) == {"a": [1, 3], "b": [2, 4], "c": [None, 5]}


@pytest.mark.parametrize("text", ['y,x\n0,a\n1,"b', 'y,x\n0,a\n1,"b\n0,"c"\n1,d\n'])
def test_an_open_quote_swallows_no_row(tmp_path, text):
    with pytest.raises(ValueError, match="line 3: a quote is not closed"):
        read_table(text_file(tmp_path, text), select="y")
