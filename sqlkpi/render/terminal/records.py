"""Rows as a plain table."""

from rich.console import Group, RenderableType
from rich.table import Table

from sqlkpi.render.terminal.parts import text
from sqlkpi.results.base import Result

_MOST_ROWS = 100


def draw(result: Result) -> RenderableType:
    found = result.table()
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in found.names:
        table.add_column(text(name), overflow="fold")
    for row in found.rows[:_MOST_ROWS]:
        table.add_row(*(text("" if value is None else str(value)) for value in row))
    more = len(found.rows) - _MOST_ROWS
    return Group(table, text(f"and {more:,} more", "dim")) if more > 0 else table
