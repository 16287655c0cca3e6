"""An export's dates, read as the book's earlier ones were."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import polars as pl

from pamir_sql.datasets.export_form import ExportForm
from pamir_sql.datasets.roles import Roles
from pamir_sql.datasets.timeline import check_originations, default_times, wall_clock, zone_of
from pamir_sql.spelling import option
from pamir_sql.tables.dates import parse_times
from pamir_sql.tables.table import Table


def read_dates(
    table: Table,
    form: ExportForm,
    columns: Mapping[str, str],
    is_default: pl.Series,
    as_of: date,
    *,
    is_first: bool,
) -> tuple[dict[str, pl.Series], ExportForm]:
    """Originations and defaults on the book's wall clock, and the form with what they proved.

    `columns` has the roles that the table has a column for. A date may be missing here, since the
    book may have it.
    """
    proved = dict(form.date_formats)

    def read(role: str) -> pl.Series:
        if role not in columns:
            return is_default.clear(len(is_default)).cast(pl.Datetime("us"))
        cells = table[columns[role]]
        if role in proved:
            table.date_formats[cells.name] = proved[role]
        times = parse_times(cells, table)
        if cells.name in table.date_formats:
            proved[role] = table.date_formats[cells.name]
        return times

    time, ended = read("time"), read("outcome_time")
    zone = zone_of(time) if is_first else form.zone
    time, ended = (
        times.dt.convert_time_zone(zone) if zone and zone_of(times) else times
        for times in (time, ended)
    )
    check_originations(table, time, Roles(target=is_default.name, time=time.name, as_of=as_of))
    defaulted = wall_clock(ended)
    if defaulted.count():
        if not is_default.count():
            raise ValueError(
                f"{table.source} has dates in {ended.name!r}, but no status in "
                f"{form.columns['target']!r} says which are defaults. If that column has a new "
                f"name, give it in {option('target')}."
            )
        defaulted = default_times(table, defaulted, is_default & ended.is_not_null(), time, as_of)
    dates = {"time": wall_clock(time), "default_time": defaulted}
    return dates, replace(form, zone=zone, date_formats=proved)
