"""Chooses how to read a column from the shapes of its cells. It never guesses between two ways."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from sqlkpi.errors import listing
from sqlkpi.query.calls import call
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text import dates, spellings
from sqlkpi.sources.text.profile import Cells
from sqlkpi.sources.text.reading import Problem, Reading
from sqlkpi.sources.text.spellings import Marks, Shape
from sqlkpi.spec.column import ColumnType, names_a_label, words_of

_STRAY_SHARE = 0.02
"""Up to this share of words among numbers or dates are slips. More make a column of labels."""

_PLAIN_WHOLES = {Shape.WHOLE, Shape.COMPACT_DATE}
_PLAIN_NUMBERS = {*_PLAIN_WHOLES, Shape.LONG_WHOLE, Shape.POINT_EITHER_WAY, Shape.PLAIN_POINT}
_POINT_EITHER_WAY = {Shape.POINT_EITHER_WAY, Shape.DRESSED_POINT_EITHER_WAY}
_NUMBERS = {*spellings.NUMBER_PATTERNS, Shape.COMPACT_DATE} - {Shape.ZERO_LED}
_LOCAL_TIMES = {*spellings.DATE_PATTERNS, Shape.GIVEN_DATE} - {Shape.ZONED_STAMP}
_NUMERIC_DATES = {Shape.DAY_FIRST, Shape.MONTH_FIRST, Shape.DATE_EITHER_WAY}


def choose(name: str, column: Sequence[Cells], marks: Marks, options: ReadOptions) -> Reading:
    labels = Reading(missing=tuple(options.missing))
    values = [cells for cells in column if cells.shape is not Shape.MARKER]
    markers = tuple(cells.detail for cells in _of(column, {Shape.MARKER}) if cells.detail)
    if not values:
        return replace(labels, is_empty=True, is_doubtful=True)
    kind, shapes = _commonest_kind(name, values)
    fitting = _of(values, shapes)
    strays = [cells for cells in values if cells.shape not in shapes]
    if not fitting or (kind == "a number" and _are_labels(name, values)):
        return replace(labels, is_doubtful=bool(_of(values, {Shape.LONG_WHOLE})))
    if strays:
        if _rows(strays) >= _rows(fitting):
            return labels
        if _rows(strays) > max(1, _STRAY_SHARE * _rows(values)):
            return replace(labels, is_doubtful=True)
        return _unreadable(labels, misfit(strays[0].example, kind))
    if kind == "a number":
        reading = _numbers(name, fitting, marks, options)
    elif kind == "true or false":
        reading = Reading(ColumnType.BOOLEAN, spellings.TRUTH)
    else:
        reading = _times(fitting, options)
    if isinstance(reading, Problem):
        return _unreadable(labels, reading)
    return replace(
        reading,
        is_trimmed=any(cells.is_padded for cells in column),
        missing=(*markers, *options.missing),
        notes=reading.notes + _marker_notes(name, markers),
    )


def misfit(cell: str, kind: str) -> Problem:
    return Problem(
        cell,
        f"is not {kind}, as the rest of the column is. Correct it, read it as missing with "
        f"--missing {cell[:60]!r}, or keep the column as text with --text.",
    )


def _unreadable(labels: Reading, problem: Problem) -> Reading:
    return replace(labels, problem=problem, is_doubtful=True)


def _marker_notes(name: str, markers: Sequence[str]) -> tuple[str, ...]:
    return (f"In {name!r}, {listing(map(repr, markers))} counts as missing.",) if markers else ()


def _of(column: Sequence[Cells], shapes: Collection[Shape]) -> list[Cells]:
    return [cells for cells in column if cells.shape in shapes]


def _rows(column: Sequence[Cells]) -> int:
    return sum(cells.rows for cells in column)


def _commonest_kind(name: str, values: Sequence[Cells]) -> tuple[str, set[Shape]]:
    # Beside other numbers, 20260131 is a number too, unless the column's name says otherwise.
    is_dated = dates.names_a_time(name) or _of(values, _NUMBERS) == _of(
        values, {Shape.COMPACT_DATE}
    )
    kinds = {
        "a date without a time zone" if _of(values, {Shape.ZONED_STAMP}) else "a date": (
            _LOCAL_TIMES | ({Shape.COMPACT_DATE} if is_dated else set())
        ),
        "a time with a zone": {Shape.ZONED_STAMP},
        "a number": _NUMBERS - ({Shape.COMPACT_DATE} if is_dated else set()),
        "true or false": {Shape.TRUTH},
    }
    return max(kinds.items(), key=lambda kind: _rows(_of(values, kind[1])))


def _are_labels(name: str, values: Sequence[Cells]) -> bool:
    """Whether reading the cells as numbers would lose what was written: 01234, or version 1.10."""
    shapes = {cells.shape for cells in values}
    if names_a_label(name) or "version" in words_of(name):
        return not shapes <= _PLAIN_WHOLES
    if not shapes & _NUMBERS <= {*_PLAIN_WHOLES, Shape.LONG_WHOLE}:
        return shapes == {Shape.POINT_GROUPED} and "ip" in words_of(name)
    return bool(shapes & {Shape.ZERO_LED, Shape.LONG_WHOLE, Shape.CODE})


def _numbers(
    name: str, column: Sequence[Cells], marks: Marks, options: ReadOptions
) -> Reading | Problem:
    decimal = _decimal_mark(column, marks, options)
    if isinstance(decimal, Problem):
        return decimal
    shapes = {cells.shape for cells in column}
    if shapes <= _PLAIN_WHOLES:
        return Reading(ColumnType.INTEGER, spellings.NUMBER_PATTERNS[Shape.WHOLE])
    if shapes <= _PLAIN_NUMBERS and decimal == ".":
        return Reading(ColumnType.FLOAT, spellings.PLAIN_NUMBER)
    with_unit = {cells.detail: cells for cells in _of(column, _NUMBERS - _PLAIN_WHOLES)}
    units = "".join(with_unit)
    if len(units) > 1:
        return Problem(
            with_unit[units[1]].example,
            f"is in {units[1]} and other cells are in {units[0]}. Convert them to one unit, "
            "or keep the column as text with --text.",
        )
    grouped = {Shape.COMMA_EITHER_WAY, Shape.COMMA_GROUPED}
    if decimal == ",":
        grouped = {*_POINT_EITHER_WAY, Shape.POINT_GROUPED}
    is_whole = units != "%" and shapes <= {*_PLAIN_WHOLES, Shape.DRESSED_WHOLE, *grouped}
    other = "," if decimal == "." else "."
    body = spellings.whole_part(other) if is_whole else spellings.with_fraction(decimal)
    plain = spellings.PLAIN_NUMBER if decimal == "." and not is_whole else r"[+-]?(0|[1-9]\d*)"
    if decimal == ".":
        plain += r"(\.0)?"
    return Reading(
        ColumnType.INTEGER if is_whole else ColumnType.FLOAT,
        f"{plain}|{spellings.dressed(body, units)}",
        partial(_undressed, decimal=decimal, units=units),
        notes=(f"In {name!r}, percentages are fractions: 50% is 0.5.",) if units == "%" else (),
    )


def _decimal_mark(column: Sequence[Cells], marks: Marks, options: ReadOptions) -> str | Problem:
    point = _of(column, spellings.SHOW_DECIMAL_POINT)
    comma = _of(column, spellings.SHOW_DECIMAL_COMMA)
    if point or comma or options.decimal:
        decimal = options.decimal or ("." if _rows(point) >= _rows(comma) else ",")
        if against := comma if decimal == "." else point:
            mark = "point" if decimal == "." else "comma"
            return misfit(against[0].example, f"a number with a decimal {mark}")
        return decimal
    with_point, with_comma = _of(column, _POINT_EITHER_WAY), _of(column, {Shape.COMMA_EITHER_WAY})
    assumed = {marks.with_point for _ in with_point} | {marks.with_comma for _ in with_comma}
    if None in assumed:
        return Problem(
            (with_comma or with_point)[0].example,
            "reads both as a decimal and as thousands. "
            "Say which mark is the decimal one: --decimal . or --decimal ,",
        )
    return next(iter(assumed), None) or "."


def _undressed(cell: exp.Expr, decimal: str, units: str) -> exp.Expr:
    signed = call("regexp_replace", cell, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    dropped = ("," if decimal == "." else ".") + spellings.GROUP_MARKS + units
    bare = call("translate", signed, f"−{decimal}{dropped}", "-.")
    if units != "%":
        return bare
    # An exponent is exact, where dividing by 100 makes 0.011000000000000001 of 1.1%.
    return call("concat", bare, call("if", call("contains", cell, "%"), "e-2", ""))


def _times(column: Sequence[Cells], options: ReadOptions) -> Reading | Problem:
    shapes = {cells.shape for cells in column}
    if shapes == {Shape.ISO_DATE}:
        return Reading(ColumnType.DATE, spellings.ISO_DATE)
    if shapes <= {Shape.ISO_DATE, Shape.ISO_STAMP}:
        return Reading(ColumnType.TIMESTAMP, spellings.ISO_STAMP)
    if shapes == {Shape.ZONED_STAMP}:
        is_standard = all(re.search(r":9:[9.]+(Z| UTC|[+-][9:]+)$", each.detail) for each in column)
        prepare = None if is_standard else _zone_closed_up
        return Reading(ColumnType.TIMESTAMPTZ, spellings.ZONED_STAMP, prepare)
    day_first = _is_day_first(_of(column, _NUMERIC_DATES), options)
    if isinstance(day_first, Problem):
        return day_first
    formats = {
        options.date_format or ""
        if cells.shape is Shape.GIVEN_DATE
        else dates.format_of(cells.example, day_first=day_first or cells.shape is Shape.DOTTED_DATE)
        for cells in column
    }
    kind = ColumnType.TIMESTAMP if any(map(dates.has_clock, formats)) else ColumnType.DATE
    if any("%z" in each.lower() for each in formats):
        kind = ColumnType.TIMESTAMPTZ
    # %Y takes 26 for the year 26, so formats with %y go first, and without one four digits must.
    ordered = sorted(formats, key=lambda each: ("%y" not in each, len(each), each))
    pattern = ".+" if "%y" in ordered[0] else r".*\d{4}.*"
    if shapes == {Shape.COMPACT_DATE}:
        pattern = spellings.COMPACT_DATE
    spelling = ordered if len(ordered) > 1 else ordered[0]
    return Reading(kind, pattern, lambda cell: call("strptime", cell, spelling))


def _zone_closed_up(cell: exp.Expr) -> exp.Expr:
    """DuckDB reads an offset only straight after the seconds."""
    with_seconds = call("regexp_replace", cell, r"([ T]\d+:\d\d)([ Z+-])", r"\1:00\2")
    return call("regexp_replace", with_seconds, " ([+-])", r"\1")


def _is_day_first(column: Sequence[Cells], options: ReadOptions) -> bool | Problem:
    if order := re.findall(r"%-?([dm])", options.date_format or ""):
        return bool(order[0] == "d")
    days, months = _of(column, {Shape.DAY_FIRST}), _of(column, {Shape.MONTH_FIRST})
    if days and months:
        return Problem(
            months[0].example,
            f"has the month first, but {days[0].example!r} has the day first. "
            "Write the dates one way, or keep the column as text with --text.",
        )
    # 26/01/31 may have the year first.
    is_settled = months or any("%Y" in _format(cells, True) for cells in days)
    if column and not is_settled:
        shown = (days or column)[0]
        ways = [_format(shown, True), _format(shown, False)]
        if days:
            ways[1] = re.sub("%d(.)%m(.)%y", r"%y\1%m\2%d", ways[0])
        return Problem(
            shown.example,
            "and the column's other dates read both ways. "
            f"Say which is meant: --date-format {ways[0]!r} or --date-format {ways[1]!r}.",
        )
    return not months


def _format(cells: Cells, day_first: bool) -> str:
    return dates.format_of(cells.example, day_first=day_first)
