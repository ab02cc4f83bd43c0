"""The options that verbs share, and how they reach a command."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from sqlkpi.api import dataset
from sqlkpi.cli.reading_options import reading_options
from sqlkpi.cli.showing import Display
from sqlkpi.engines.base import EngineOptions
from sqlkpi.errors import UsageError
from sqlkpi.query.dialects import DIALECTS
from sqlkpi.render.output import FORMATS, check_extension
from sqlkpi.sources.options import ReadOptions

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def example(*lines: str) -> str:
    """The end of a `--help`."""
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


kpi_option = click.option(
    "--kpi", required=True, help='A column, a condition or an aggregate: "sum(a) / sum(b)".'
)
by_option = click.option(
    "--by",
    multiple=True,
    metavar="DIMS",
    callback=lambda _context, _option, given: list(given) or None,
    help="Columns, or SQL expressions with AS name, separated by commas.",
)
bins_option = click.option(
    "--bins", type=int, help="Ranges to cut numbers into (10); 0 keeps every value."
)
time_option = click.option("--time", metavar="COLUMN", help="The date or timestamp of each row.")
engine_options = together(
    click.option("--memory-limit", metavar="SIZE", help="Such as 2GB. More spills to disk."),
    click.option("--threads", type=click.IntRange(1), help="Cores to use (all)."),
    click.option(
        "--wait", type=click.FloatRange(0), help="Seconds to wait for a locked database (30)."
    ),
)
source_options = together(
    click.option("--where", metavar="SQL", help="Use only the rows for which this holds."),
    click.option("--weight", metavar="COLUMN", help="How many rows each row stands for."),
    click.option("--unit", metavar="COLUMN", help="The visitor, where one has many rows."),
    click.option("--table", help="The table or view, in a database."),
    click.option("--query", metavar="SQL", help="A SELECT to use in place of a table."),
    reading_options,
    engine_options,
)

OPEN_KEYWORDS = (
    *("kpi", "time", "where", "weight", "unit"),
    *(each.name for kind in (ReadOptions, EngineOptions) for each in fields(kind)),
)


def opens_source(command: Command) -> Command:
    """Takes SOURCE and how to read it, and gives the command an opened `visits` instead."""

    @click.argument("source", nargs=-1, required=True)
    @source_options
    @wraps(command)
    def opened(source: tuple[str, ...], **options: Any) -> Any:
        keywords = {name: options.pop(name) for name in OPEN_KEYWORDS if name in options}
        if (display := options.get("display")) is not None:
            refuse_overwriting(display.output, source)
        with dataset.open(source[0] if len(source) == 1 else list(source), **keywords) as visits:
            return command(visits=visits, **options)

    return opened


def shows_result(command: Command) -> Command:
    """Takes the output options, and gives the command a `display`. Goes above `opens_source`."""

    @click.option("--format", type=click.Choice(FORMATS), default="table", help="How to print.")
    @click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path),
        help="Write a .csv, .json, .md, .txt, .parquet or .xlsx file instead.",
    )
    @click.option("--sql", is_flag=True, help="Print runnable SQL instead of the result.")
    @click.option("--dialect", type=click.Choice(DIALECTS), help="The engine that --sql is for.")
    @wraps(command)
    def shown(**options: Any) -> Any:
        display = Display(**{each.name: options.pop(each.name) for each in fields(Display)})
        if display.output is not None:
            check_extension(display.output)
        return command(display=display, **options)

    return shown


def refuse_overwriting(output: Path | None, sources: tuple[str, ...]) -> None:
    if output is None or not output.exists():
        return
    for source in sources:
        if Path(source).exists() and output.samefile(source):
            raise UsageError(f"-o {output} would overwrite the source. Choose another name.")
