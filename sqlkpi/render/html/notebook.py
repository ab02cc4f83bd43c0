"""A result as a notebook shows it."""

from html import escape

from sqlkpi.render.terminal import as_text
from sqlkpi.results.base import Result


def as_html(result: Result) -> str:
    return f"<pre>{escape(as_text(result))}</pre>"
