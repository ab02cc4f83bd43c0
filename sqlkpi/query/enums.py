"""A GROUP BY over text, said with ENUMs of the labels that are expected.

DuckDB looks up a stored dictionary once rather than each row, and then counts into an array rather
than a hash table. That takes about half the time.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from sqlglot import exp

from sqlkpi.query.calls import call
from sqlkpi.query.names import (
    as_own,
    cast,
    column,
    double,
    is_missing,
    is_present,
    literal,
    own,
    own_table,
    stacked,
    when,
)
from sqlkpi.query.parse import columns_in
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import Terms, grouped_by
from sqlkpi.spec.column import free_name

Labels = Mapping[exp.Expr, Sequence[str | None]]
"""Some of the values of each text column. None is a missing one."""

_SCAN = "_sqlkpi_scan"


def grouped_by_enums(rows: Rows, keys: Terms, terms: Terms, labels: Labels) -> exp.Query:
    """As `grouped_by`, for expressions without a subquery.

    DuckDB streams one scan to two groupings, of which the second takes the other labels.
    """
    listed = {name: labels[key] for name, key in keys.items() if key in labels}
    used = columns_in(*keys.values(), *terms.values(), rows.weight)
    enums = {name: free_name(f"enum_{name}", used) for name in listed}
    scan = rows.select(
        *map(column, used),
        *(as_own(_as_enum(keys[name], each), enums[name]) for name, each in listed.items()),
    )
    scanned = Rows(own_table(_SCAN), weight=rows.weight)
    coded = grouped_by(scanned, {**keys, **{name: own(enums[name]) for name in listed}}, terms)
    # A sum of integers would take 128 bits of each slot.
    for total in list(coded.find_all(exp.Sum)):
        total.set("this", double(total.this))
    shown = [as_own(_label(own(n), listed[n]), n) if n in listed else own(n) for n in keys]
    cells = exp.select(*shown, *map(own, terms)).from_(coded.subquery("coded", False), copy=False)
    # By way of a sum, or DuckDB would test each row rather than each cell.
    unless_other = when(_any_missing(listed), exp.Null(), own(next(iter(terms))))
    cells.where(is_present(unless_other), copy=False)
    others = grouped_by(scanned, keys, terms).where(_any_missing(enums.values()), copy=False)
    return stacked([cells, others]).with_(_SCAN, scan, materialized=True, copy=False)


def _any_missing(names: Iterable[str]) -> exp.Expr:
    """By bits, as an OR picks out the rows anew for each of its parts."""
    flags: list[exp.Expr] = [cast(is_missing(own(name)), "TINYINT") for name in names]
    return cast(reduce(lambda a, b: exp.BitwiseOr(this=a, expression=b), flags), "BOOLEAN")


def _place(text: exp.Expr, labels: Sequence[str | None]) -> exp.Expr:
    """From 1. It finds a missing value too, where that is listed."""
    return call("list_position", list(labels), text)


def _as_enum(text: exp.Expr, labels: Sequence[str | None]) -> exp.Expr:
    """By way of the place, as each cast that fails searches for the nearest label to suggest."""
    places = [literal(str(at + 1)) for at in range(len(labels))]
    enum = exp.DataType(this=exp.DType.ENUM, expressions=places)
    return exp.TryCast(this=cast(_place(text, labels), "TEXT"), to=enum)


def _label(enum: exp.Expr, labels: Sequence[str | None]) -> exp.Expr:
    return call("list_extract", list(labels), call("enum_code", enum) + 1)
