"""Walks the rows below a header, telling data from blank rows, comments, footers and totals."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from sqlkpi.errors import InputError
from sqlkpi.sources.files.header import Header, Row
from sqlkpi.sources.files.records import Record

_TOTAL_WORDS = ("Total", "Totals", "Grand Total", "Sum", "Gesamt", "Summe", "Gesamtergebnis")
TOTALS = tuple(
    dict.fromkeys(
        spelling + end
        for word in _TOTAL_WORDS
        for spelling in (word, word.capitalize(), word.lower(), word.upper())
        for end in ("", ":")
    )
)
"""How a totals row is labelled."""

_ROW_COUNT = re.compile(r"\(?\d+ rows?( affected| selected)?[.)]?|```")


class Body:
    """The data rows, each as wide as the header. The attributes tell what the pass met."""

    def __init__(self, records: Iterable[Record], header: Header, label: str) -> None:
        self.left_out: set[int] = set()
        """Lines that later passes skip."""
        self._records, self._header, self._label = records, header, label
        self.is_irregular = False
        """Whether there are lines to leave out that a query could not tell from data."""
        self.has_blank_rows = False
        self.unused = {place for place, cell in enumerate(header.cells) if not cell}
        """Places with neither a name nor a value, as a separator at the end of each line makes."""
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Record]:
        header, unused = self._header, self.unused
        width, first_name = len(header.cells), header.cells[0]
        self.notes = []
        last_line, is_after_gap = header.line, False
        doubtful: list[Record] = []
        records = islice(self._records, header.first_row, None)
        for record in records:
            line, cells = record
            first = cells[0].strip() if cells else ""
            is_usual = len(cells) == width and first and first[0] != "#" and first != first_name
            if is_after_gap or not is_usual:
                row = Row(record)
                if not row.filled or self._is_comment(row):
                    self.has_blank_rows |= bool(cells) or width == 1
                    self.is_irregular |= bool(row.filled) or 0 < len(cells) < width
                    is_after_gap = True
                    continue
                if is_after_gap and last_line > header.line and self._starts_a_table(row):
                    raise self._two_tables(last_line, line, records)
                if tuple(row.cells) == header.cells and width > 1:
                    self.is_irregular = True
                    self.notes = [f"{self._label} repeats its header, as on line {line}."]
                    continue
                if self._may_be_footer(row, is_after_gap):
                    doubtful.append(record)
                    is_after_gap = True
                    continue
                yield from map(self._fitted, doubtful)
                record, is_after_gap, doubtful = self._fitted(record), False, []
            if unused:
                unused -= {place for place in unused if record[1][place].strip()}
            last_line = line
            if line not in self.left_out:
                yield record
        if doubtful:
            self.is_irregular = True
            self.notes.append(f"{self._label}: the footer from line {doubtful[0][0]} is left out.")

    def _is_comment(self, row: Row) -> bool:
        if not row.is_comment or len(self._header.cells) == 1:
            return False
        is_prose = row.filled == 1 and row.cells[0].startswith(("# ", "##", "#-"))
        return is_prose or (len(row.cells) == 1) or row.cells[0] == "#" * row.filled

    def _may_be_footer(self, row: Row, is_after_gap: bool) -> bool:
        width = len(self._header.cells)
        if row.filled != 1 or width == 1 or not row.cells[0]:
            return False
        is_prose = len(row.cells) < width or row.cells[0].count(" ") > 1 or ": " in row.cells[0]
        return (is_after_gap and is_prose) or _ROW_COUNT.fullmatch(row.cells[0]) is not None

    def _starts_a_table(self, row: Row) -> bool:
        header = self._header
        if not row.may_be_names:
            return False
        has_words_for_values = any(cell for p, cell in enumerate(row.cells) if p in header.values)
        is_alike = len(row.cells) == len(header.cells)
        return has_words_for_values or not is_alike or tuple(row.cells) == header.cells

    def _two_tables(self, end: int, start: int, rest: Iterable[Record]) -> InputError:
        last = start
        for row in map(Row, rest):
            if not row.filled or self._is_comment(row):
                break
            last = row.line
        first = f"{self._header.line}..{end}"
        return InputError(
            f"{self._label} holds two tables or more: one on lines {first}, another on lines "
            f"{start}..{last}. Pick one with --lines {first} or --lines {start}..{last}."
        )

    def _fitted(self, record: Record) -> Record:
        line, cells = record
        width = len(self._header.cells)
        extra = [cell.strip() for cell in cells[width:] if cell.strip()]
        # Google Analytics labels its totals in a cell past the last column.
        if len(extra) == 1 and extra[0] in TOTALS and not cells[0].strip():
            self.is_irregular = True
            return line, [extra[0], *cells[1:width]]
        if extra or any(self._header.cells[len(cells) :]) or not self._fills(cells):
            raise InputError(
                f"{self._label}, line {line} has {len(cells)} cell{'s' * (len(cells) != 1)} where "
                f"line {self._header.line} has {width}. Put quotes around a cell that holds the "
                "separator; or name the separator with --delimiter, or the table with --lines."
            )
        self.is_irregular |= len(cells) != width
        return line, (cells + [""] * width)[:width]

    def _fills(self, cells: list[str]) -> bool:
        return self._header.is_written or len(cells) >= len(self._header.cells)
