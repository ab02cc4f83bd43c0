"""Finds the header among a file's first rows, below any titles and comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, takewhile

from sqlkpi.errors import InputError
from sqlkpi.sources.files.records import Record
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.spellings import looks_like_a_value

_PREAMBLE_ROWS = 30


class Row:
    def __init__(self, record: Record) -> None:
        self.line = record[0]
        self.cells = [cell.strip() for cell in record[1]]
        self.filled = len(self.cells) - self.cells.count("")

    @cached_property
    def values(self) -> set[int]:
        """The places of the cells that hold a number, a date or the like."""
        return {place for place, cell in enumerate(self.cells) if looks_like_a_value(cell)}

    @property
    def may_be_names(self) -> bool:
        return self.filled > 1 and not self.values

    @property
    def is_comment(self) -> bool:
        return bool(self.filled) and self.cells[0].startswith("#")


@dataclass(frozen=True)
class Header:
    position: int
    """How many records lie above the table."""
    line: int
    cells: tuple[str, ...]
    """The names as written, all empty when the table has no header."""
    is_written: bool
    values: frozenset[int]
    """The places at which the first rows hold numbers, dates or the like."""

    @property
    def first_row(self) -> int:
        return self.position + self.is_written

    @cached_property
    def names(self) -> tuple[str, ...]:
        names: dict[str, str] = {}
        written = {cell.casefold() for cell in self.cells}
        for place, cell in enumerate(self.cells, 1):
            name = base = re.sub(r"\s*[\r\n\0]\s*", " ", cell).strip() or f"column{place}"
            copy = 1
            while name.casefold() in names or (name != cell and name.casefold() in written):
                copy += 1
                name = f"{base}_{copy}"
            names[name.casefold()] = name
        return tuple(names.values())


def find_header(head: Sequence[Record], label: str, options: ReadOptions) -> Header | None:
    """None when there are no rows at all."""
    rows = [Row(record) for record in head]
    filled = [place for place, row in enumerate(rows) if row.filled]
    if not filled:
        return None
    is_told = options.lines is not None
    position = next(
        (place for place in filled if is_told or not _is_preamble(rows[place:], options)), filled[0]
    )
    top, below = rows[position], dropwhile(lambda row: not row.filled, rows[position + 1 :])
    body = list(takewhile(lambda row: row.filled, below))[:30]
    values = frozenset(place for row in body[:3] for place in row.values)
    if options.no_header:
        return Header(position, top.line, ("",) * len(top.cells), False, values)
    if not is_told and _is_data(top, body):
        raise InputError(
            f"{label}, line {top.line} looks like data, not column names. If the file has no "
            f"header, add --no-header; if that line is the header, add --lines {top.line}.."
        )
    return Header(position, top.line, tuple(top.cells), True, values)


def _is_preamble(rows: Sequence[Row], options: ReadOptions) -> bool:
    """Whether the first row is a title, a comment or a line of details above the table."""
    row, below = rows[0], [each for each in rows[1:] if each.filled]
    if not below:
        return False
    later = sorted(each.filled for each in below[len(below) // 2 :])
    usual = later[len(later) // 2]
    if row.is_comment:
        # `#,name` and `# of visits,device` are headers.
        is_prose = row.cells[0].startswith("# ") and not below[0].values
        return row.filled < max(usual, 2) or is_prose or below[0].is_comment
    if row.filled == 1:
        # pandas leaves the name of its index empty.
        is_indexed = len(row.cells) == 2 and not row.cells[0] and bool(below[0].values)
        is_title = usual > 1 or re.fullmatch(r"sep=.?|```\w*", row.cells[0]) is not None
        if is_title or not rows[1].filled:
            return is_title and not is_indexed
    return not options.no_header and _has_header_below(rows)


def _has_header_below(rows: Sequence[Row]) -> bool:
    top = rows[0]
    if not top.cells[0] and all(top.cells[1:]):
        return False
    gap = next((place for place, row in enumerate(rows) if not row.filled), len(rows))
    has_own_rows = gap > 1 and set.intersection(*(row.values for row in rows[1:gap]))
    # A table of its own, unless it is a list of details such as `Rows:,120`.
    if has_own_rows and top.may_be_names and not top.cells[0].endswith(":"):
        return False
    for place, row in enumerate(rows[1 : min(_PREAMBLE_ROWS, len(rows) - 1)], 1):
        if not row.may_be_names:
            continue
        is_wider = all(row.filled > above.filled for above in rows[:place])
        below = [each.values for each in rows[place + 1 : place + 6] if each.filled]
        has_values_below = bool(below) and bool(set.intersection(*below))
        if (is_wider and (has_values_below or gap < place)) or (
            gap == 1 and place == 2 and row.filled == top.filled and has_values_below
        ):
            return True
    return False


def _is_data(top: Row, body: Sequence[Row]) -> bool:
    body = [row for row in body if len(row.cells) == len(top.cells) and row.cells != top.cells]
    if not body:
        return False
    named = [place for place, cell in enumerate(top.cells) if cell]
    recurring = sum(any(row.cells[place] == top.cells[place] for row in body) for place in named)
    if recurring * 2 > len(named) and len(named) > 2:
        return True
    typed = {place for place in named if sum(place in row.values for row in body) * 2 > len(body)}
    numbers = [top.cells[place] for place in sorted(typed)]
    # A pivot table has years or dates for names, and an unnamed data frame 0, 1, 2.
    are_periods = len(typed) < len(named) and all(re.match(r"(19|20)\d\d\b", n) for n in numbers)
    are_positions = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
    return bool(typed) and typed <= top.values and not are_periods and not are_positions
