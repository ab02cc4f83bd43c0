"""How to read a source, where looking at it does not settle that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlkpi.errors import UsageError

_DATE_FORMAT = re.compile(r"[^%]*(%-?[aAbBcdfgGHIjmMnpSuUVwWxXyYzZ][^%]*)+")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is a keyword of `sqlkpi.open` and an option of the commands."""

    table: str | None = None
    query: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    no_header: bool = False
    lines: str | None = None
    """`FIRST..LAST` or `FIRST..`: the lines that hold the table, its header first."""
    totals: str | None = None
    """`keep` or `drop`: what to do with a first or last row that looks like the totals."""
    decimal: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()
    """Cells that mean a missing value, in any column."""
    text: Sequence[str] = ()
    """Columns to keep as written."""

    def __post_init__(self) -> None:
        for name in ("missing", "text"):
            given = getattr(self, name) or ()
            texts = (given,) if isinstance(given, str) else tuple(map(str, given))
            object.__setattr__(self, name, texts)
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UsageError("--delimiter takes one character, or the word tab.")
        if self.decimal not in (None, ".", ","):
            raise UsageError("--decimal takes . or ,")
        if self.totals not in (None, "keep", "drop"):
            raise UsageError("--totals takes keep or drop.")
        if self.date_format is not None and not _DATE_FORMAT.fullmatch(self.date_format):
            raise UsageError("--date-format takes a pattern such as %d/%m/%Y or %m/%d/%Y.")
        first, last = self.line_range
        if first < 1 or (last is not None and last < first):
            raise UsageError("--lines takes FIRST..LAST or FIRST.., counting from 1.")

    @property
    def line_range(self) -> tuple[int, int | None]:
        if self.lines is None:
            return 1, None
        match = re.fullmatch(r"(\d+)(?:\.\.(\d+)?)?", str(self.lines).strip())
        return (int(match[1]), int(match[2]) if match[2] else None) if match else (0, None)
