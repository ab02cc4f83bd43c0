"""Rows as a plain table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from sqlkpi.render.terminal.parts import GAP, grid, text
from sqlkpi.results.base import Result
from sqlkpi.spec.segment import value_label

_MOST_ROWS = 100

Column = Sequence[Text]
"""Its name, then its cells."""


@dataclass(frozen=True)
class Rows:
    """Columns that do not fit beside each other go on below, with the rows numbered."""

    names: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = (self.names, *self.rows)
        columns = [[_cell(value) for value in each] for each in zip(*lines, strict=True)]
        blocks = list(_blocks(columns, options.max_width))
        if len(blocks) > 1:
            numbers = [Text(str(at or ""), "dim") for at in range(len(lines))]
            room = options.max_width - _width(numbers)
            blocks = [[numbers, *block] for block in _blocks(columns, room)]
        for at, block in enumerate(blocks):
            names, *rows = zip(*block, strict=True)
            table = grid(*(name.plain for name in names), left=range(len(block)))
            for column in table.columns:
                column.no_wrap = False
            for row in rows:
                table.add_row(*row)
            yield Group(Text(), table) if at else table


def draw(result: Result) -> RenderableType:
    if not (found := result.table()).rows:
        return text("No rows.")
    rows, more = Rows(found.names, found.rows[:_MOST_ROWS]), len(found.rows) - _MOST_ROWS
    return Group(rows, text(f"and {more:,} more", "dim")) if more > 0 else rows


def _cell(value: object) -> Text:
    return text("" if value is None else value_label(value))


def _width(column: Column) -> int:
    return max(cell.cell_len for cell in column) + GAP


def _blocks(columns: Sequence[Column], room: int) -> Iterator[list[Column]]:
    block: list[Column] = []
    for column in columns:
        if block and sum(map(_width, (*block, column))) - GAP > room:
            yield block
            block = []
        block.append(column)
    yield block
