"""A result as a notebook shows it: with the report's parts, and without a script."""

from sqlkpi.render.html.environment import for_html, static
from sqlkpi.render.html.page import as_page
from sqlkpi.render.terminal import as_text
from sqlkpi.results.base import Result
from sqlkpi.results.model import Trained
from sqlkpi.results.model_summary import ModelSummary
from sqlkpi.results.report import Report

_DRAWN = ("tree", "gain", "segments", "why", "model_summary", "records")


def as_html(result: Result) -> str:
    templates = for_html()
    if isinstance(result, Report):
        # A frame gives the page its script and its policy, and keeps both from the notebook.
        return templates.get_template("frame.html").render(page=as_page(result).split("\n"))
    shown = ModelSummary.of(result) if isinstance(result, Trained) else result
    lines = [] if shown.verb in _DRAWN else as_text(shown).split("\n")
    template = templates.get_template("notebook.html")
    return template.render(result=shown, lines=lines, style=static("parts.css"))
