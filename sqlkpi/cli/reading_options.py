"""The options that say how to read a file. Each is a field of `ReadOptions`."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or number."),
    click.option("--encoding", metavar="NAME", help="Of a text file, such as cp1252 (UTF-8)."),
    click.option("--delimiter", metavar="CHAR", help="What separates cells, if not , ; | or tab."),
    click.option("--no-header", is_flag=True, help="The first row is data: column1, column2, ..."),
    click.option("--lines", metavar="A..B", help="The lines that hold the table, header first."),
    click.option(
        "--totals",
        type=click.Choice(["keep", "drop"]),
        help="What to do with a row that looks like the totals.",
    ),
    click.option("--decimal", metavar="MARK", help="The decimal mark: . or ,"),
    click.option("--date-format", metavar="FORMAT", help="How dates are written: %d/%m/%Y."),
    click.option("--missing", metavar="TEXT", multiple=True, help="A cell that means missing."),
    click.option("--text", metavar="COLUMNS", multiple=True, help="Columns to keep as written."),
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
