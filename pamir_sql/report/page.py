"""A report as one HTML page, with the charts' library inside."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pamir_sql.report.document import Document
from pamir_sql.report.numbers import DASH

_LONG_WORD = re.compile(r"\S{24,}")


def as_page(document: Document) -> bytes:
    environment = Environment(
        loader=PackageLoader("pamir_sql.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(kind=_kind, breakable=_breakable)
    environment.globals.update(plotly_js=_plotly_js, DASH=DASH)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": str}
    return environment.get_template("report.html").render(document=document).encode()


def _kind(value: Any) -> str:
    return type(value).__name__


def _breakable(text: object) -> Markup:
    """Only a long word may break, and so cannot push a table's last columns off the paper."""
    tag = Markup('<span class="long">{}</span>' if _LONG_WORD.search(str(text)) else "{}")
    return tag.format(text)


def _plotly_js() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())
