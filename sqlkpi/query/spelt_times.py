"""Times that a table or frame holds as text or numbers, in the spellings that read only one way."""

import re
from functools import reduce

from sqlglot import exp

from sqlkpi.query.names import cast, literal
from sqlkpi.spec.column import ColumnType

_DAY = r"(19|20)\d\d-?(0[1-9]|1[0-2])-?[0-3]\d"
_CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"


def read_time(value: exp.Expr, shortest: str, longest: str) -> tuple[exp.Expr, ColumnType] | None:
    """The conversion that fits a column's shortest and longest cells. A misfit makes it fail."""
    text = cast(value, "TEXT")

    def both(pattern: str) -> bool:
        return all(re.fullmatch(pattern, cell) for cell in (shortest, longest))

    if both(r"\d+"):
        day = [_part(text, 1, 4), literal("-"), _part(text, 5, 2), literal("-"), _part(text, 7, 2)]
        if both(_DAY):
            return cast(_joined(day), "DATE"), ColumnType.DATE
        if both(_DAY + r"[0-2]\d"):
            hour = [literal(" "), _part(text, 9, 2), literal(":00:00")]
            return cast(_joined(day + hour), "TIMESTAMPNTZ"), ColumnType.TIMESTAMP
    elif both(_DAY):
        return cast(text, "DATE"), ColumnType.DATE
    elif both(f"{_DAY}({_CLOCK})?"):
        return cast(text, "TIMESTAMPNTZ"), ColumnType.TIMESTAMP
    elif both(_DAY + _CLOCK + r"(Z|[+-]\d\d(:?\d\d)?)"):
        return cast(text, "TIMESTAMPTZ"), ColumnType.TIMESTAMPTZ
    return None


def _part(text: exp.Expr, start: int, length: int) -> exp.Expr:
    return exp.Substring(this=text.copy(), start=literal(start), length=literal(length))


def _joined(parts: list[exp.Expr]) -> exp.Expr:
    return reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts)
