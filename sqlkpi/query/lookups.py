"""Small tables written into a query, and labels looked up in them."""

import math
from collections.abc import Iterable, Sequence

from sqlglot import exp

from sqlkpi.query.names import (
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


def label_position(query: exp.Select, value: exp.Expr, labels: Input, name: str) -> exp.Expr:
    """The position of `value` among the groups. It may join a table called `name` to `query`."""
    positions = {
        label: at for at, group in enumerate(labels.groups) if at != labels.other for label in group
    }
    missing = positions.pop(None, None)
    position = literal(labels.other)
    if len(positions) > _MOST_COMPARED:
        key, found = f"{name}_label", f"{name}_position"
        table = inline_table(name, (key, found), positions.items())
        matches = exp.EQ(this=grouped(value), expression=own(key))
        query.append("joins", exp.Join(this=table, on=matches, side="LEFT"))
        position = exp.Coalesce(this=own(found), expressions=[position])
    elif positions:
        tests = [(grouped(value).eq(literal(v)), literal(at)) for v, at in positions.items()]
        position = first_of(tests, position)
    return position if missing is None else when(is_missing(value), literal(missing), position)


def _exact(value: object) -> exp.Expr:
    """Without an exponent a float is a decimal, and a column of those is rounded to fit."""
    if isinstance(value, float) and math.isfinite(value):
        return exp.Literal(this=f"{value:.16e}", is_string=False)
    return literal(value)
