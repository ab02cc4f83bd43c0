"""The ways people write numbers, dates and missing values.

Each pattern is matched against a whole trimmed cell, and means the same to Python and to DuckDB.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

MARKERS = (
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "(null)", "none", "nil", "\\n"),
    *("-", "--", "–", "—", "?", ".", "(not set)", "(blank)", "0000-00-00", "0000-00-00 00:00:00"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
"""Missing, in any letter case, among numbers, dates or booleans. Among labels they are labels."""

CURRENCIES = "$€£¥₹"
GROUP_MARKS = " \u00a0\u202f'’"
UNIT = f"[{CURRENCIES}%]"

PLAIN_NUMBER = r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
TRUTH = "(?i:true|false)"
ISO_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?"
_ISO_CLOCK = r"[ T]\d\d?:\d\d(:\d\d(\.\d+)?)?"
ISO_STAMP = f"{ISO_DATE}({_ISO_CLOCK})?"
ZONED_STAMP = rf"{ISO_DATE}{_ISO_CLOCK}(Z| UTC| ?[+-]\d\d(:?\d\d)?)"
COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?"

_CLOCK = r"(,? \d\d?:\d\d(:\d\d(\.\d{1,6})?)?( ?[AaPp][Mm])?)?"
_YEAR = r"(\d{4}|\d\d)"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_PAST_TWELVE = r"(1[3-9]|2\d|3[01])"
_NAMED_MONTH = (
    rf"(\d\d?\.?[ -]{_MONTH},?[ -]{_YEAR}|{_MONTH}\.? \d\d?,? \d{{4}}|\d{{4}}\.\d\d\.\d\d){_CLOCK}"
)


class Shape(StrEnum):
    MARKER = "marker"
    TRUTH = "truth"
    COMPACT_DATE = "compact date"
    WHOLE = "whole"
    ZERO_LED = "zero-led"
    LONG_WHOLE = "long whole"
    POINT_EITHER_WAY = "point either way"
    PLAIN_POINT = "plain point"
    DRESSED_WHOLE = "dressed whole"
    DRESSED_POINT_EITHER_WAY = "dressed point either way"
    COMMA_EITHER_WAY = "comma either way"
    COMMA_GROUPED = "comma grouped"
    POINT_GROUPED = "point grouped"
    DRESSED_POINT = "dressed point"
    DECIMAL_COMMA = "decimal comma"
    ISO_DATE = "iso date"
    ISO_STAMP = "iso stamp"
    ZONED_STAMP = "zoned stamp"
    GIVEN_DATE = "given date"
    SPELT_DATE = "spelt date"
    DOTTED_DATE = "dotted date"
    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    DATE_EITHER_WAY = "date either way"
    CODE = "code"
    WORD = "word"


def dressed(body: str, units: str = f"{CURRENCIES}%") -> str:
    """`body` with a currency or percent sign, and a minus as typesetters and accountants put it."""
    unit = f"[{units}]"
    bare = f"({unit}[ \u00a0]?[-−]?)?({body})([ \u00a0\u202f]?{unit})?" if units else f"({body})"
    return rf"[-−]?{bare}|\({bare}\)|{bare}-"


def whole_part(mark: str = "") -> str:
    """Digits, perhaps in groups: 1 234 567, 1,234,567 or, as in India, 12,34,567."""
    between = f"[{GROUP_MARKS}{mark}]"
    return rf"(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}({between}\d{{2,3}}){{0,4}}{between}\d{{3}})"


def with_fraction(decimal: str) -> str:
    other = "," if decimal == "." else "."
    return rf"({whole_part(other)}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"


NUMBER_PATTERNS = {
    Shape.WHOLE: r"(-?(0|[1-9]\d{0,17})|\+(0|[1-9]\d{0,5}))(\.0)?",
    Shape.ZERO_LED: r"0\d+|\+\d+",
    Shape.LONG_WHOLE: r"-?\d{19,}",
    Shape.POINT_EITHER_WAY: r"[+-]?[1-9]\d{0,2}\.\d{3}",
    Shape.PLAIN_POINT: PLAIN_NUMBER,
    Shape.DRESSED_WHOLE: dressed(whole_part()),
    Shape.DRESSED_POINT_EITHER_WAY: dressed(r"[1-9]\d{0,2}\.\d{3}"),
    Shape.COMMA_EITHER_WAY: dressed(r"[1-9]\d{0,2},\d{3}"),
    Shape.COMMA_GROUPED: dressed(whole_part(",")),
    Shape.POINT_GROUPED: dressed(r"[1-9]\d{0,2}(\.\d{3}){2,5}"),
    Shape.DRESSED_POINT: dressed(with_fraction(".")),
    Shape.DECIMAL_COMMA: dressed(with_fraction(",")),
}
DATE_PATTERNS = {
    Shape.ISO_DATE: ISO_DATE,
    Shape.ISO_STAMP: ISO_STAMP,
    Shape.ZONED_STAMP: ZONED_STAMP,
    Shape.SPELT_DATE: _NAMED_MONTH,
    Shape.DOTTED_DATE: rf"(\d\d?\.\d\d?\.\d{{4}}|[0-3]\d\.(0\d|1[0-2])\.\d\d){_CLOCK}",
    Shape.DAY_FIRST: rf"{_PAST_TWELVE}[/-](0?\d|1[0-2])[/-]{_YEAR}{_CLOCK}",
    Shape.MONTH_FIRST: rf"(0?\d|1[0-2])[/-]{_PAST_TWELVE}[/-]{_YEAR}{_CLOCK}",
    Shape.DATE_EITHER_WAY: rf"(0?\d|1[0-2])[/-](0?\d|1[0-2])[/-]{_YEAR}{_CLOCK}",
}
"""The first pattern that matches gives a cell its shape, numbers before dates."""

CODE = r"[A-Za-z]+[-_]?\d\w*|\d+[A-Za-z+]|[<>]=?\d+|\d+-\d+|\d+(\.\d+){2,}"
"""C8, 12a, 5+ or 1.2.3: beside whole numbers, a sign that all are labels."""

SHOW_DECIMAL_POINT = frozenset({Shape.PLAIN_POINT, Shape.DRESSED_POINT, Shape.COMMA_GROUPED})
SHOW_DECIMAL_COMMA = frozenset({Shape.DECIMAL_COMMA, Shape.POINT_GROUPED})


@dataclass(frozen=True)
class Marks:
    """The decimal mark to assume for a column of only 1.234, and for one of only 1,234."""

    with_point: str | None = "."
    with_comma: str | None = "."

    def __and__(self, other: "Marks") -> "Marks":
        return Marks(
            self.with_point if self.with_point == other.with_point else None,
            self.with_comma if self.with_comma == other.with_comma else None,
        )


def marks_of(cells: Iterable[str], delimiter: str) -> Marks:
    """What a file's separator and its other numbers say of 1.234 and 1,234."""
    # An address such as 192.168.100.200 says nothing of decimals.
    shapes = {number_shape(cell) for cell in set(cells) if _is_marked(cell) and cell.count(".") < 3}
    point, comma = bool(shapes & SHOW_DECIMAL_POINT), bool(shapes & SHOW_DECIMAL_COMMA)
    if comma:
        return Marks(None, None) if point or delimiter == "," else Marks(",", ",")
    if point or delimiter == ",":
        return Marks(".", ".")
    return Marks(None if delimiter == ";" else ".", None)


def _is_marked(cell: str) -> bool:
    return ("." in cell or "," in cell) and not cell[0].isalpha()


def number_shape(cell: str) -> Shape | None:
    fitting = (shape for shape, pattern in NUMBER_PATTERNS.items() if re.fullmatch(pattern, cell))
    return next(fitting, None)


def looks_like_a_value(cell: str) -> bool:
    """Whether a cell is a number, a date or the like, which a column's name seldom is."""
    return bool(_value().fullmatch(cell)) or cell.lower() in MARKERS


@cache
def _value() -> re.Pattern[str]:
    figures = rf"[-−+({CURRENCIES} ]*[.,]?\d[-\d.,:/+TZEe{GROUP_MARKS}]*[{CURRENCIES}%)]*"
    return re.compile(f"{figures}|{TRUTH}|{_NAMED_MONTH}")
