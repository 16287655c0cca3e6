from datetime import date, datetime, timedelta

import pytest

SHAPES = ["{}", "[{}]", "[[null, {}]]", "{{'a': [{}]}}", "map([1], [{}])", "array_value({})"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "value",
    [
        *(f"'infinity'::{kind}" for kind in ("date", "timestamp", "timestamptz", "timestamp_ns")),
        *(f"'-infinity'::{kind}" for kind in ("date", "timestamp_s", "timestamp_ns")),
        *("'10000-01-01'::date", "'290000-01-01'::timestamp", "date '0001-01-01' - 1"),
    ],
)
def test_a_moment_that_python_cannot_hold_is_refused_by_name(memory, shape, value):
    with pytest.raises(ValueError, match=r"^due holds an infinite .* cast it to varchar"):
        memory.sql(f"select 1 as fine, {shape.format(value)} as due")


def test_all_else_comes_through(memory):
    row = memory.sql("""
        select date '0001-01-01' as a, [timestamp '9999-12-31 23:59:59', null] as a,
            null::date, []::date[], interval 36 hours, 'infinity'::date::varchar, sum(1)
    """).row(0)
    last = datetime(9999, 12, 31, 23, 59, 59)
    assert row == (date.min, [last, None], None, [], timedelta(hours=36), "infinity", 1)
    assert memory.sql("select now() as at where false").columns == ["at"]
    assert "run_id" in memory.sql("describe runs")["column_name"]
