"""Small tables written into a query, and labels looked up in them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from sqlkpi.query.calls import call
from sqlkpi.query.names import (
    as_own,
    cast,
    double,
    first_of,
    grouped,
    is_missing,
    literal,
    own,
    own_table,
    when,
)
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.model import Input

# Past this many labels, one hash join is quicker than comparing with each.
_MOST_COMPARED = 4
# Past this many, reading a row of SQL for each takes longer than the join itself.
_MOST_ROWS = 200
# A MAP is built anew for each batch of rows.
_MOST_MAPPED = 300
_SEPARATORS = "|;,~#"


def inline_table(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> exp.Values:
    """At least one row."""
    tuples = [exp.Tuple(expressions=list(map(_exact, row))) for row in rows]
    alias = exp.TableAlias(this=own_table(name).this, columns=[own(each).this for each in columns])
    return exp.Values(expressions=tuples, alias=alias)


def comparable(dimension: Dimension) -> exp.Expr:
    """The dimension's value in a type that every engine, and Python, compares alike."""
    if dimension.type is ColumnType.TEXT:
        return cast(dimension.expression, "TEXT")
    if dimension.type in (ColumnType.FLOAT, ColumnType.DECIMAL):
        return double(dimension.expression)
    return dimension.expression.copy()


def label_position(
    query: exp.Select, value: exp.Expr, labels: Input, name: str, has_dictionary: bool = False
) -> exp.Expr:
    """The position of `value` among the groups. It may join a table called `name` to `query`.

    Where DuckDB has the text's dictionary, it searches a MAP once for each label in that.
    """
    positions = {
        label: at for at, group in enumerate(labels.groups) if at != labels.other for label in group
    }
    missing = positions.pop(None, None)
    position = literal(labels.other)
    if has_dictionary and 0 < len(positions) <= _MOST_MAPPED:
        found = call("map_extract_value", call("map", [*positions], [*positions.values()]), value)
        position = exp.Coalesce(this=found, expressions=[position])
    elif len(positions) > _MOST_COMPARED:
        position = exp.Coalesce(
            this=looked_up(query, value, positions, name), expressions=[position]
        )
    elif positions:
        tests = [(grouped(value).eq(literal(v)), literal(at)) for v, at in positions.items()]
        position = first_of(tests, position)
    return position if missing is None else when(is_missing(value), literal(missing), position)


def looked_up(query: exp.Select, key: exp.Expr, numbers: Mapping[Any, int], name: str) -> exp.Expr:
    """The number for `key`, or NULL. It joins a table called `name` to `query`."""
    keys, found = f"{name}_key", f"{name}_number"
    table = _numbers_table(name, keys, found, numbers)
    query.append("joins", exp.Join(this=table, on=grouped(key).eq(own(keys)), side="LEFT"))
    return own(found)


def numbered(positions: Sequence[exp.Expr], widths: Sequence[int]) -> exp.Expr:
    """One number for a combination of positions, as `numpy.ravel_multi_index` gives."""
    number: exp.Expr = cast(positions[0], "BIGINT" if math.prod(widths) >= 2**31 else "INT")
    for position, width in zip(positions[1:], widths[1:], strict=True):
        scaled = exp.Mul(this=exp.Paren(this=number), expression=literal(width))
        number = exp.Add(this=scaled, expression=grouped(position))
    return number


def _numbers_table(name: str, key: str, found: str, positions: Mapping[Any, int]) -> exp.Expr:
    """Many labels are written as one text for each position, which the engine splits."""
    kinds = set(map(type, positions))
    every = "".join(map(str, positions))
    separator = next((each for each in _SEPARATORS if each not in every), None)
    if (
        len(positions) <= _MOST_ROWS
        or kinds not in ({str}, {int})
        or not separator
        or "" in positions
    ):
        return inline_table(name, (key, found), positions.items())
    labels: dict[int, list[str]] = {}
    for label, at in positions.items():
        labels.setdefault(at, []).append(str(label))
    lists = inline_table(
        "lists", ("labels", found), ((separator.join(v), at) for at, v in labels.items())
    )
    pieces = exp.Explode(this=exp.Split(this=own("labels"), expression=literal(separator)))
    table = exp.select(as_own(pieces, key), own(found)).from_(lists, copy=False)
    if kinds == {int}:
        largest = max(map(abs, positions))
        size = "INT" if largest < 2**31 else "BIGINT" if largest < 2**63 else "DECIMAL(38)"
        whole = as_own(cast(own(key), size), key)
        table = exp.select(whole, own(found)).from_(table.subquery("texts"), copy=False)
    return table.subquery(name, copy=False)


def _exact(value: object) -> exp.Expr:
    """Without an exponent a float is a decimal, and a column of those is rounded to fit."""
    if isinstance(value, float) and math.isfinite(value):
        return exp.Literal(this=f"{value:.16e}", is_string=False)
    return literal(value)
