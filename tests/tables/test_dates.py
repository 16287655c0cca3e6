"""Day numbers, months, and what an earlier export proved."""

from datetime import datetime

import polars as pl
import pytest

from pamir_sql.tables.dates import parse_times
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request


def read(cells, earlier=None, **options):
    """The times, and the format that the table then remembers."""
    table = open_table(pl.DataFrame({"x": cells}), Request([], options=FileOptions(**options)))
    table.date_formats.update({"x": earlier} if earlier else {})
    return parse_times(table["x"], table).to_list(), table.date_formats.get("x")


@pytest.mark.parametrize(
    ("cell", "program", "expected"),
    [
        (15074, "sas", datetime(2001, 4, 9)),
        ("-1", "sas", datetime(1959, 12, 31)),
        (43842.0, "excel", datetime(2020, 1, 12)),
        ("43842,75", "excel", datetime(2020, 1, 12, 18)),
        (20200131, "excel", datetime(2020, 1, 31)),  # The book's other date column.
    ],
)
def test_day_numbers(cell, program, expected):
    assert read([cell, None], date_format=program)[0] == [expected, None]


def test_day_numbers_are_never_guessed():
    with pytest.raises(ValueError, match=r"'15074'.*date_format='sas'.*date_format='excel'"):
        read([15074, 15130])
    with pytest.raises(ValueError, match=r"row 1 .*'soon', which is not a date"):
        read(["15074", "soon"], date_format="sas")


def test_a_month_where_the_column_proves_it():
    assert read([201203, 202003]) == ([datetime(2012, 3, 1), datetime(2020, 3, 1)], "%Y%m")
    with pytest.raises(ValueError, match=r"two ways.*date_format='%Y%m' or date_format='%y%m%d'"):
        read([201203, 201204])
    with pytest.raises(ValueError, match="is not a date"):
        read([202003, 202013])


@pytest.mark.parametrize(
    ("proof", "later", "expected"),
    [
        (["13/02/2020", "2020-01-01"], "01/03/2020", datetime(2020, 3, 1)),
        (["02/13/2020 10:30"], "1/3/20", datetime(2020, 1, 3)),
        (["202003"], "201203", datetime(2012, 3, 1)),
        (["13/02/2020"], "2020-01-03", datetime(2020, 1, 3)),
        (["13/02/2020"], "", None),
    ],
)
def test_an_earlier_export_settles_the_order(proof, later, expected):
    assert read([later], earlier=read(proof)[1])[0] == [expected]


@pytest.mark.parametrize("unproved", ["01/01/2020", "13-Feb-2020", "2020-02-13"])
def test_what_proved_no_order_settles_none(unproved):
    with pytest.raises(ValueError, match="two ways"):
        read(["01/03/2020"], earlier=read([unproved])[1])


def test_an_export_against_the_earlier_order_is_refused():
    with pytest.raises(ValueError, match=r"'02/13/2020', which is not a date like the others"):
        read(["01/03/2020", "02/13/2020"], earlier="%d/%m/%Y")
