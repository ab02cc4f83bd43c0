"""Expressions that give the same value in every session's time zone."""

import re
from collections.abc import Collection

from sqlglot import exp

from sqlkpi.query.periods import local_time
from sqlkpi.spec.column import ColumnType

_HAS_OFFSET = re.compile(r"\d:\d\d(\.\d+)?\s*([+-]\d|[A-Za-z])")
_ZONED_FUNCTIONS = ("now", "timezone", "to_timestamp", "get_current_timestamp")


def in_utc(expression: exp.Expr, zoned: Collection[str]) -> exp.Expr:
    """`expression` as a UTC session works it out. `zoned` names the TIMESTAMPTZ columns.

    `hour(ts)` and `ts >= '2026-03-01'` would otherwise follow the clock of whoever reads a view.
    """
    holder = exp.Paren(this=expression.copy())
    for found in list(holder.find_all(exp.Column)):
        if found.name in zoned and not found.find_ancestor(exp.Query) and _needs_a_zone(found):
            found.replace(local_time(found, ColumnType.TIMESTAMPTZ, "UTC"))
    pinned: exp.Expr = holder.this.pop()
    return pinned


def _needs_a_zone(column: exp.Column) -> bool:
    """Not if it is given one, or is set against another instant."""
    node: exp.Expr = column
    while isinstance(node.parent, exp.Paren | exp.Add | exp.Sub | exp.Coalesce | exp.Min | exp.Max):
        node = node.parent
    if isinstance(node.parent, exp.Predicate):
        node = node.parent
    is_given_one = node.parent is not None and _is_zoned(node.parent)
    return not is_given_one and not any(map(_is_zoned, node.walk()))


def _is_zoned(node: exp.Expr) -> bool:
    match node:
        case exp.Literal():
            return bool(node.is_string and _HAS_OFFSET.search(node.name))
        case exp.Cast():
            return node.to.is_type(exp.DType.TIMESTAMPTZ)
        case exp.Anonymous():
            return node.name.lower() in _ZONED_FUNCTIONS
        case _:
            return isinstance(node, exp.AtTimeZone | exp.CurrentTimestamp | exp.UnixToTime)
