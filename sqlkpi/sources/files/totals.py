"""Finds a totals row at the top or bottom of a table, which would count everything twice."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from sqlkpi.errors import InputError
from sqlkpi.sources.files.body import TOTALS
from sqlkpi.sources.files.header import Row
from sqlkpi.sources.files.records import Record
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.spellings import Marks


@dataclass(frozen=True)
class Totals:
    line: int
    place: int
    label: str
    """The cell at `place`, which no other row has there. It may be empty."""


def label_place(row: Row) -> int | None:
    """Where the row would be labelled as the totals, if it could be them."""
    words = [place for place, cell in enumerate(row.cells) if cell and place not in row.values]
    if not row.values:
        return None
    if words:
        return words[0] if all(row.cells[place] in TOTALS for place in words) else None
    return None if row.cells[0] else 0


def find_totals(
    ends: Iterable[Record], body: Iterable[Record], marks: Marks, label: str, options: ReadOptions
) -> Totals | None:
    if options.totals == "keep":
        return None
    for row in map(Row, ends):
        place = label_place(row)
        if place is not None and _is_totals(row, place, body, marks, label, options):
            return Totals(row.line, place, row.cells[place])
    return None


def _is_totals(
    row: Row, place: int, body: Iterable[Record], marks: Marks, label: str, options: ReadOptions
) -> bool:
    decimal = options.decimal or marks.with_point or ","
    claimed = {column: _number(row.cells[column], decimal) for column in row.values}
    sums, largest, rows = dict.fromkeys(claimed, 0.0), dict.fromkeys(claimed, 0.0), 0
    for line, cells in body:
        if line == row.line:
            continue
        if cells[place].strip() == row.cells[place]:
            return False
        rows += 1
        for column in claimed:
            number = _number(cells[column], decimal)
            sums[column] += number
            largest[column] = max(largest[column], number)
    adding_up = [c for c, total in claimed.items() if total and math.isclose(total, sums[c])]
    exceeds = any(claimed[column] > largest[column] for column in claimed)
    if not rows or options.totals == "drop":
        return bool(rows)
    if row.cells[place] and adding_up:
        return True
    if not row.cells[place] and not any(claimed[c] > largest[c] for c in adding_up):
        return False
    if exceeds:
        # Totals of distinct users do not add up, and a row with a missing label can by chance.
        if not row.cells[place] and len(adding_up) > 1:
            return True
        raise InputError(
            f"{label}, line {row.line} looks like a totals row. "
            "Leave it out with --totals drop, or count it as data with --totals keep."
        )
    return False


def _number(cell: str, decimal: str) -> float:
    try:
        return float(re.sub(rf"[^-\d{decimal}]", "", cell).replace(",", "."))
    except ValueError:
        return 0.0
