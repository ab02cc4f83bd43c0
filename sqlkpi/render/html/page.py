"""A report as one page of HTML, or as Markdown."""

import base64
import hashlib
import json
import re

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from sqlkpi import __version__
from sqlkpi.query.dialects import to_sql
from sqlkpi.render import words
from sqlkpi.render.html.environment import for_html, for_markdown, static
from sqlkpi.render.html.explorer import TreeView
from sqlkpi.results.report import Report

# A model of many labels can have SQL that is longer than all the rest of the page.
_LONGEST_SQL = 100_000


def as_page(report: Report) -> str:
    script, tree = static("explorer.js"), report.explorer and TreeView(report.explorer)
    data = htmlsafe_json_dumps(tree and tree.data(), json.dumps, separators=(",", ":"))
    template = for_html().get_template("report.html")
    return template.render(
        report=report,
        tree=tree,
        data=data,
        sql={name: Markup.escape(text) for name, text in _sql(report).items()},
        style=static("parts.css", "page.css", "explorer.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def as_markdown(report: Report) -> str:
    tree = report.explorer and TreeView(report.explorer)
    sql = {name: _fenced(text) for name, text in _sql(report).items()}
    text = for_markdown().get_template("report.md").render(report=report, tree=tree, sql=sql)
    return re.sub(r"\n{3,}", "\n\n", text).rstrip() + "\n"


def _sql(report: Report) -> dict[str, str]:
    texts = {
        name: "\n\n".join(f"{to_sql(q, report.dialect, pretty=True)};" for q in part.queries())
        for name, part in report.parts().items()
    }
    return {
        name: "\n".join(map(words.printable, text.split("\n")))
        for name, text in texts.items()
        if 0 < len(text) <= _LONGEST_SQL
    }


def _fenced(sql: str) -> Markup:
    """Data cannot close a fence that is longer than any run of backticks inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", sql))])
    return Markup(f"{fence}sql\n{sql}\n{fence}")
