"""A CSV or TSV file, or a sheet's rows.

DuckDB parses the cells, strictly and with nothing left to its guesses. Python reads the first
and last rows, and walks the whole file only if it is small or something in it looks wrong.
"""

import csv
import os
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from sqlglot import exp

from sqlkpi.errors import listing
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call, one_of
from sqlkpi.sources.files.body import Body
from sqlkpi.sources.files.header import Header, Row, find_header
from sqlkpi.sources.files.records import HEAD_ROWS, Record, Records, is_compressed, is_utf8
from sqlkpi.sources.files.scan import BLANK_ROW, Purpose, Scan, reader
from sqlkpi.sources.files.totals import find_subtotals, find_totals, label_place, may_be_subtotals
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.profile import trimmed
from sqlkpi.sources.text.spellings import Marks, marks_of

_SMALL_BYTES = 128_000
_TAIL_BYTES = 16_000
_USUAL_TOTALS = ("Total", "TOTAL", "Grand Total", "Grand total")
_ODD_ROW = "A row of totals or of column names stands among the data: "


@dataclass(frozen=True)
class _Layout:
    columns: tuple[str, ...]
    delimiter: str = ","
    skip: int = 0
    has_header: bool = True
    is_named_as_written: bool = False
    unused: tuple[str, ...] = ()
    has_blank_rows: bool = False
    totals: tuple[str, str] | None = None
    """The column and the label of a row to leave out."""
    alarms: tuple[str, ...] = ()
    """First cells that no row is expected to have."""


class DelimitedFile:
    def __init__(
        self,
        path: Path,
        records: Iterable[Record],
        options: ReadOptions,
        new_copy: Callable[[], Path],
        label: str | None = None,
    ) -> None:
        self.path, self._records, self._options, self._new_copy = path, records, options, new_copy
        self._label = label or str(path)
        self.copy: Path | None = None
        self.marks = Marks()
        self.notes: list[str] = []
        self._layout = _Layout(())
        self._is_surveyed = False
        head = list(islice(records, HEAD_ROWS))
        self._header = header = find_header(head, self._label, options)
        if header is None:
            return
        first_cells = (cell for record in head[header.first_row :] for cell in Row(record).cells)
        if not isinstance(records, Records):
            # A sheet's real numbers have points, as in a file separated by commas.
            self.marks = marks_of(first_cells, ",")
            self._survey(header, must_copy=True)
            return
        self.marks = marks_of(first_cells, records.delimiter)
        # DuckDB takes the first line end for the file's, even one inside a quoted cell.
        above = [cell for _, cells in head[: header.position + 1] for cell in cells]
        must_copy = any(re.search("[\r\n]", cell) for cell in above)
        must_copy |= not is_utf8(options) or options.line_range[1] is not None
        must_copy |= records.is_irregular or not records.delimiter.isascii()
        body = Body(head, header, self._label)
        size = path.stat().st_size
        if (
            must_copy
            or size <= _SMALL_BYTES
            or _starts_oddly(body)
            or _ends_oddly(records, size, len(header.cells))
        ):
            self._survey(header, must_copy)
        else:
            self._layout = self._in_place(header, records, body, ())

    @property
    def names(self) -> Sequence[str]:
        return [name for name in self._layout.columns if name not in self._layout.unused]

    @property
    def layout(self) -> Hashable:
        return self._layout

    @property
    def dialect(self) -> Hashable | None:
        layout = self._layout
        if not layout.has_header:
            return layout
        if not layout.is_named_as_written:
            return None
        is_plain = not layout.has_blank_rows and not layout.totals
        return (layout.delimiter, layout.skip) if is_plain else layout

    def scan(
        self, files: Sequence[str], names: Sequence[str], purpose: Purpose, with_path: bool
    ) -> Scan:
        layout = self._layout
        options: dict[str, object] = {"header": layout.has_header, "delim": layout.delimiter}
        options |= {"quote": '"', "escape": '"', "skip": layout.skip}
        if purpose is Purpose.LASTING and layout.is_named_as_written:
            options |= {"comment": "", "all_varchar": True, "sample_size": 1}
        else:
            options |= {"auto_detect": False, "columns": dict.fromkeys(layout.columns, "VARCHAR")}
        if any(file.endswith(("GZ", "Gz")) for file in files):
            options["compression"] = "gzip"
        table = reader("read_csv", files, with_path, **options)
        cells = {name: sql.column(name) for name in names}
        return Scan(table, cells, self._filter(names, purpose))

    def _filter(self, names: Sequence[str], purpose: Purpose) -> exp.Expr | None:
        layout = self._layout
        first = sql.column((self.names or layout.columns)[0])
        branches: list[tuple[exp.Expr, exp.Expr]] = []
        if layout.totals:
            name, label = layout.totals
            cell = call("coalesce", trimmed(sql.column(name)), "")
            branches.append((cell.eq(sql.literal(label)), exp.false()))
        is_watchful = purpose is Purpose.NOW and not self._is_surveyed
        if alarms := layout.alarms if is_watchful or purpose is Purpose.LASTING else ():
            branches.append((one_of(first, alarms), call("error", call("concat", _ODD_ROW, first))))
        if is_watchful and layout.unused:
            unnamed = call("coalesce", *map(sql.column, layout.unused))
            branches.append((sql.is_present(unnamed), call("error", "a value under no name")))
        # Only a row that starts blank is looked at, and at first only in the columns asked for.
        starts_blank = exp.or_(sql.is_missing(first), first < sql.literal("!"))
        if layout.has_blank_rows or (is_watchful and len(names) == len(self.names)):
            is_filled = exp.Not(this=sql.grouped(_are_blank(layout.columns)))
            branches.append((starts_blank, is_filled))
        elif is_watchful:
            alarm = sql.when(_are_blank([first.name, *names]), call("error", BLANK_ROW), exp.true())
            branches.append((starts_blank, alarm))
        return sql.first_of(branches, exp.true()) if branches else None

    def look_closer(self, failure: str) -> bool:
        if self._header is None or self.copy:
            return False
        if failure == BLANK_ROW:
            earlier, self._layout = self._layout, replace(self._layout, has_blank_rows=True)
            return self._layout != earlier
        is_named = str(self.path) in failure
        if self._is_surveyed and not is_named:
            return False
        self._survey(self._header, must_copy=is_named)
        return True

    def place_of(self, name: str, cell: str) -> str | None:
        if self._header is None:
            return None
        place = self._header.names.index(name)
        body = Body(self._records, self._header, self._label)
        line = next((line for line, cells in body if cells[place].strip() == cell.strip()), None)
        return f"{self._label}, line {line}" if line else None

    def _survey(self, header: Header, must_copy: bool) -> None:
        body = Body(self._records, header, self._label)
        ends: list[Record] = []
        alarms, seen, has_total_words = {*_USUAL_TOTALS, header.cells[0]}, set(), False
        for record in body:
            ends[1:] = [record]
            if record[1][0] in alarms:
                seen.add(record[1][0])
            has_total_words = has_total_words or may_be_subtotals(record[1])
        self.notes = list(body.notes)
        subtotals = find_subtotals(body, self.marks, self._options) if has_total_words else set()
        body.left_out |= subtotals
        ends = [record for record in reversed(ends) if record[0] not in subtotals]
        if totals := find_totals(ends, body, self.marks, self._label, self._options):
            body.left_out.add(totals.line)
        if body.left_out:
            lines = listing(sorted(body.left_out), 5)
            rows = (
                f"totals rows on lines {lines} are"
                if subtotals
                else f"totals row on line {lines} is"
            )
            self.notes.append(f"{self._label}: the {rows} left out. --totals keep counts totals.")
        self._is_surveyed = True
        records = self._records
        must_copy |= body.is_irregular or bool(subtotals)
        if isinstance(records, Records) and not must_copy and not records.is_irregular:
            label = (header.names[totals.place], totals.label) if totals else None
            self._layout = replace(self._in_place(header, records, body, seen), totals=label)
            return
        self.copy = self._new_copy()
        with self.copy.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(cells for _, cells in body)
        self._layout = _Layout(header.names, has_header=False, unused=_unused(header, body))

    def _in_place(
        self, header: Header, records: Records, body: Body, seen: Iterable[str]
    ) -> _Layout:
        repeated = header.cells[:1] if header.cells[0] and len(header.cells) > 1 else ()
        return _Layout(
            header.names,
            records.delimiter,
            skip=header.line - 1,
            has_header=header.is_written,
            is_named_as_written=header.names == header.cells and not _is_padded(records, header),
            unused=_unused(header, body),
            has_blank_rows=body.has_blank_rows,
            alarms=tuple(each for each in (*_USUAL_TOTALS, *repeated) if each not in seen),
        )


def _unused(header: Header, body: Body) -> tuple[str, ...]:
    is_all = len(body.unused) == len(header.cells)
    return () if is_all or not header.is_written else tuple(header.names[p] for p in body.unused)


def _is_padded(records: Records, header: Header) -> bool:
    """DuckDB trims plain spaces from a name, but not the others."""
    [(_, cells)] = islice(records, header.position, header.position + 1)
    return tuple(cell.strip(" ") for cell in cells) != header.cells


def _are_blank(names: Iterable[str]) -> exp.Expr:
    return call("trim", call("concat", *map(sql.column, dict.fromkeys(names)))).eq(sql.literal(""))


def _starts_oddly(head: Body) -> bool:
    rows = list(head)
    has_totals = any(label_place(Row(row)) is not None for row in rows[:1])
    return head.is_irregular or has_totals or any(may_be_subtotals(cells) for _, cells in rows)


def _ends_oddly(records: Records, size: int, width: int) -> bool:
    """Whether the last row may be a footer or the totals."""
    if is_compressed(records.path):
        return False
    with records.path.open("rb") as file:
        file.seek(-min(size, _TAIL_BYTES), os.SEEK_END)
        lines = file.read().decode(errors="replace").splitlines()[1:]
    for line in reversed(lines):
        row = Row((0, next(csv.reader([line], delimiter=records.delimiter), [])))
        if row.filled:
            is_footer = row.filled == 1 and width > 2
            return is_footer or label_place(row) is not None or may_be_subtotals(row.cells)
    return True
