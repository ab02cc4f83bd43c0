"""SOURCE and the options that say how to read it, and how they reach a command."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from sqlkpi.api import dataset
from sqlkpi.cli.showing import Display
from sqlkpi.cli.verb import Command, Decorator, option_under, together
from sqlkpi.engines.base import EngineOptions
from sqlkpi.errors import UsageError
from sqlkpi.sources.options import ReadOptions

_KEYWORDS = (
    *("kpi", "time", "where", "weight", "unit"),
    *(each.name for kind in (ReadOptions, EngineOptions) for each in fields(kind)),
)
_rows, _files, _engine = map(option_under, ("Rows", "Reading files", "Engine"))

reading_options = together(
    _files("--sheet", metavar="NAME", help="The sheet of a workbook, by name or number."),
    _files("--encoding", metavar="NAME", help="Of a text file, such as cp1252 (UTF-8)."),
    _files("--delimiter", metavar="CHAR", help="What separates cells, if not , ; | or tab."),
    _files("--no-header", is_flag=True, help="The first row is data: column1, column2, ..."),
    _files("--lines", metavar="A..B", help="The lines that hold the table, header first."),
    _files(
        "--totals",
        type=click.Choice(["keep", "drop"]),
        help="What to do with a row that looks like the totals.",
    ),
    _files("--decimal", metavar="MARK", help="The decimal mark: . or ,"),
    _files("--date-format", metavar="FORMAT", help="How dates are written, such as %d/%m/%Y."),
    _files("--missing", metavar="TEXT", multiple=True, help="A cell that means missing."),
    _files("--text", metavar="COLUMNS", multiple=True, help="Columns to keep as written."),
)
wait_option = _engine(
    "--wait", type=click.FloatRange(0), metavar="SECONDS", help="For a locked database (30)."
)
engine_options = together(
    _engine("--memory-limit", metavar="SIZE", help="Such as 2GB. More spills to disk."),
    _engine("--threads", type=click.IntRange(1), metavar="N", help="Cores to use (all)."),
    wait_option,
)
source_options = together(
    _rows("--where", metavar="SQL", help="Use only the rows for which this holds."),
    _rows("--weight", metavar="COLUMN", help="How many rows each row stands for."),
    _rows("--unit", metavar="COLUMN", help="The visitor, where one has many rows."),
    _rows("--table", metavar="NAME", help="The table or view, in a database."),
    _rows("--query", metavar="SQL", help="A SELECT to use in place of a table."),
    reading_options,
    engine_options,
)


def source_argument(*, required: bool = True) -> Decorator:
    return click.argument("source", nargs=-1, required=required, callback=_as_source)


def opens_source(command: Command) -> Command:
    """Takes SOURCE and how to read it, and gives the command an opened `visits` instead."""

    @source_argument()
    @source_options
    @wraps(command)
    def with_visits(source: str | list[str], **options: Any) -> Any:
        keywords = take_keywords(options)
        with opened(source, options.get("display", Display()), keywords) as visits:
            return command(visits=visits, **options)

    return with_visits


def take_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """Moves out of `options` those that `sqlkpi.open` takes."""
    return {name: options.pop(name) for name in _KEYWORDS if name in options}


@contextmanager
def opened(source: object, display: Display, keywords: dict[str, Any]) -> Iterator[dataset.Dataset]:
    with dataset.open(source, **keywords) as visits:
        output = display.output
        if output is not None and output.exists():
            # The files that a folder or a glob stands for, or else a database under any name.
            paths = getattr(visits.scope.source, "paths", [Path(str(source))])
            if any(path.exists() and output.samefile(path) for path in paths):
                raise UsageError(f"-o {output} would overwrite the source. Choose another name.")
        yield visits


def _as_source(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> object:
    if len(given) < 2:
        return given[0] if given else None
    for word in given:
        if not re.search(r"[./\\*?\[]", word) and not Path(word).exists():
            raise UsageError(
                f"There is no file {word!r}. If it belongs to an option, put that option's whole "
                'value in quotes, and commas between names: --by "landing page,device".'
            )
    return list(given)
