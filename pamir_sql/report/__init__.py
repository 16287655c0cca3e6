"""The report: a page that opens with no network, or the same tables as a workbook.

`lender/` and `benchmark/` read the warehouse and put its figures into words, as the plain data of
`document.py`. `page.py` and `workbook.py` lay that out, and know nothing of loans.
"""

from pamir_sql.report.writing import first_verdict, write_report

__all__ = ["first_verdict", "write_report"]
