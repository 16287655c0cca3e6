"""The HTML report: one file, with its charts' library inside, that opens with no network."""

from pamir_sql.report.page import write_report

__all__ = ["write_report"]
