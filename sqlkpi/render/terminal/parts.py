"""What the drawings share. Users' text enters them through `text`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from sqlkpi.render.words import by_reason, printable
from sqlkpi.spec.dimension import Skipped

_EIGHTHS = " ▏▎▍▌▋▊▉"
BAR_WIDTH = 10
GAP = 2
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
class Fitted:
    """A table with labels in its first column. Where it is too wide, `spare` columns go in turn.

    Labels that are still too long wrap, or in a tree, which that would break, are cut short.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[Text | str]]
    left: Sequence[int]
    spare: Sequence[int]
    is_tree: bool = True

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [[text(c) if isinstance(c, str) else c for c in row] for row in self.rows]
        columns = zip(map(text, self.headers), *rows, strict=True)
        widths = {at: max(cell.cell_len for cell in cells) for at, cells in enumerate(columns)}
        shown = [at for at, width in widths.items() if width]

        def room() -> int:
            return options.max_width - sum(widths[at] + GAP for at in shown[1:])

        for at in self.spare:
            if at in shown and room() < min(widths[0], _ROOM_FOR_LABELS):
                shown.remove(at)
        left = [place for place, at in enumerate(shown) if at in self.left]
        table = grid(*(self.headers[at] for at in shown), left=left)
        longest = max(min(room(), _LONGEST_LABEL), GAP)
        for label, *cells in rows:
            short = _shortened(label, longest) if self.is_tree else label
            table.add_row(short, *(cells[at - 1] for at in shown[1:]))
        yield table


def _shortened(label: Text, room: int) -> Text:
    """Cut in the middle, as a label ends with the value that tells it from its siblings."""
    if label.cell_len <= room:
        return label
    end = label[-max(room // 2, 1) :]
    while end.cell_len > room // 2:
        end = end[1:]
    start = label.copy()
    start.truncate(room - end.cell_len, overflow="ellipsis")
    return start + end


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
    if skipped:
        yield Text()
    for reason, columns in by_reason(skipped).items():
        yield text(f"Skipped {', '.join(columns)} ({reason})", "dim")
