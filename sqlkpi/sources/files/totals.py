"""Finds a totals row at the top or bottom of a table, which would count everything twice."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlkpi.errors import InputError
from sqlkpi.sources.files.body import TOTALS
from sqlkpi.sources.files.header import Row
from sqlkpi.sources.files.records import Record
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.spellings import Marks

_SUBTOTAL = re.compile(r"(^|\s)((sub-?)?total|summe|ergebnis):?\s*$|^total:?\s", re.I)
_OVERLAP = 0.8
"""A total of distinct users falls short of the sum of its rows, but seldom by more than this."""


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
    decimal = _decimal(marks, options)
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
    exceeding = {column for column, total in claimed.items() if total > largest[column]}
    if not rows or options.totals == "drop":
        return bool(rows)
    if row.cells[place]:
        is_sure, is_likely = bool(adding_up), bool(exceeding)
    else:
        # A row with a missing label can add up by chance, so it takes more.
        is_sure = len(exceeding.intersection(adding_up)) > 1
        near = any(_OVERLAP * sums[c] <= claimed[c] <= sums[c] * 1.001 for c in exceeding)
        is_likely = bool(adding_up) and near
    if is_likely and not is_sure:
        raise InputError(
            f"{label}, line {row.line} looks like a totals row. "
            "Leave it out with --totals drop, or count it as data with --totals keep."
        )
    return is_sure


def may_be_subtotals(cells: list[str]) -> bool:
    return any(map(_SUBTOTAL.search, cells[:3]))


def find_subtotals(body: Iterable[Record], marks: Marks, options: ReadOptions) -> set[int]:
    """The lines such as `West Total`, if each is the sum of the rows since the one before."""
    decimal = _decimal(marks, options)
    lines: set[int] = set()
    declared: set[int] = set()
    sums: dict[int, float] = defaultdict(float)
    rows, has_summed, is_proven, is_refuted = 0, False, False, False
    for line, cells in body:
        numbers = dict(enumerate(_number(cell, decimal) for cell in cells))
        if any(cell.startswith("Total: ") for cell in cells[:3]):
            # Google Ads ends with one for each network and for the account, which need not add up.
            declared.add(line)
        elif not may_be_subtotals(cells):
            if is_refuted:
                is_proven = False
                break
            # A single total with nothing below it is the grand total.
            is_proven |= has_summed
            rows += 1
            for place, number in numbers.items():
                sums[place] += number
        elif rows:
            adds_up = any(n and math.isclose(n, sums[place]) for place, n in numbers.items())
            lines |= {line} if adds_up else set()
            has_summed, is_refuted, rows = has_summed or rows > 1, not adds_up, 0
            sums.clear()
    return set() if options.totals == "keep" else declared | (lines if is_proven else set())


def _decimal(marks: Marks, options: ReadOptions) -> str:
    return options.decimal or marks.with_point or ","


def _number(cell: str, decimal: str) -> float:
    try:
        return float(re.sub(rf"[^-\d{decimal}]", "", cell).replace(",", "."))
    except ValueError:
        return 0.0
