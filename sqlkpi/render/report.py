"""A report as a file."""

import os
from pathlib import Path

from sqlkpi.atomic import replacing
from sqlkpi.errors import UsageError, listing
from sqlkpi.garbage import seldom_collected
from sqlkpi.render.output import formatted
from sqlkpi.results.report import Report

_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".json": "json"}


def check_report_name(path: str | os.PathLike[str]) -> str:
    """The format that the name asks for."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"A report's output is a file name, not {path!r}. Give dimensions as by=.")
    if (format := _FORMATS.get(Path(path).suffix.lower())) is None:
        raise UsageError(f"The name of a report, {path}, must end in one of {listing(_FORMATS)}.")
    return format


@seldom_collected()
def report_text(report: Report, format: str = "html") -> str:
    """`html`, `markdown` or `json`."""
    if format == "json":
        return formatted(report, "json")
    from sqlkpi.render.html import page

    return page.as_markdown(report) if format == "markdown" else page.as_page(report)


def save_report(report: Report, path: str | os.PathLike[str]) -> None:
    text = report_text(report, check_report_name(path))
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
