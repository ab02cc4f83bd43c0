"""What the drawings share. Users' text enters them through `text`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from sqlkpi.render.words import printable
from sqlkpi.spec.dimension import Skipped

_EIGHTHS = " ▏▎▍▌▋▊▉"
BAR_WIDTH = 10
_GAP = 2
_ROOM_FOR_LABELS = 36
_LONGEST_LABEL = 72


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def grid(*headers: str, left: Sequence[int] = (0,)) -> Table:
    """Numbers line up on the right and are never cut: only the first column gives way."""
    table = Table(box=None, pad_edge=False, header_style="dim", padding=(0, 1))
    for at, header in enumerate(headers):
        justify = "left" if at in left else "right"
        table.add_column(text(header), justify=justify, no_wrap=at > 0, overflow="fold")  # type: ignore[arg-type]
    return table


@dataclass(frozen=True)
class Outline:
    """A table whose first column is a tree, which wrapping would break.

    Where it is too wide, the `spare` columns go in turn, and then long labels are cut short.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[Text]]
    left: Sequence[int]
    spare: Sequence[int]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = zip(map(Text, self.headers), *self.rows, strict=True)
        widths = {at: max(cell.cell_len for cell in cells) for at, cells in enumerate(columns)}
        shown = [at for at, width in widths.items() if width]

        def room() -> int:
            return options.max_width - sum(widths[at] + _GAP for at in shown[1:])

        for at in self.spare:
            if at in shown and room() < min(widths[0], _ROOM_FOR_LABELS):
                shown.remove(at)
        left = [place for place, at in enumerate(shown) if at in self.left]
        table = grid(*(self.headers[at] for at in shown), left=left)
        for label, *cells in self.rows:
            short = label.copy()
            short.truncate(max(min(room(), _LONGEST_LABEL), _GAP), overflow="ellipsis")
            table.add_row(short, *(cells[at - 1] for at in shown[1:]))
        yield table


def bar(value: float | None, largest: float, style: str = "cyan") -> Text:
    if not value or not largest > 0 or not math.isfinite(value):
        return Text()
    whole, part = divmod(max(round(min(abs(value) / largest, 1) * BAR_WIDTH * 8), 1), 8)
    return Text(("█" * whole + _EIGHTHS[part]).rstrip(), style)


def guides(depths: Sequence[int]) -> list[str]:
    """The lines that lead to each node of a tree, given their depths in drawing order."""
    drawn, continues = [], set[int]()
    for depth in reversed(depths):
        stems = "".join("│  " if level in continues else "   " for level in range(1, depth))
        drawn.append(stems + ("├─ " if depth in continues else "└─ ") if depth else "")
        continues = {level for level in continues if level < depth} | {depth}
    return drawn[::-1]


def skipped_lines(skipped: Sequence[Skipped]) -> Iterator[RenderableType]:
    by_reason: dict[str, list[str]] = {}
    for each in skipped:
        by_reason.setdefault(each.reason, []).append(each.column)
    if skipped:
        yield Text()
    for reason, columns in by_reason.items():
        yield text(f"Skipped {', '.join(columns)} ({reason})", "dim")
