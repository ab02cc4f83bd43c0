"""Expressions that give the same value in every session's time zone."""

import re
from collections.abc import Collection

from sqlglot import exp

from sqlkpi.query.periods import local_time
from sqlkpi.spec.column import ColumnType

_HAS_OFFSET = re.compile(r"\d:\d\d(\.\d+)?\s*([+-]\d|[A-Za-z])")
_ZONED_FUNCTIONS = ("now", "timezone", "get_current_timestamp", "make_timestamptz")


def in_utc(expression: exp.Expr, zoned: Collection[str]) -> exp.Expr:
    """`expression` as a UTC session works it out. `zoned` names the TIMESTAMPTZ columns.

    `hour(ts)` and `ts >= '2026-03-01'` would otherwise follow the clock of whoever reads a view.
    """
    holder = exp.Paren(this=expression.copy())
    nodes = holder.walk(prune=lambda node: isinstance(node, exp.Query))
    for instant in [node for node in nodes if _is_instant(node, zoned) and _needs_a_zone(node)]:
        instant.replace(local_time(instant, ColumnType.TIMESTAMPTZ, "UTC"))
    pinned: exp.Expr = holder.this.pop()
    return pinned


def _is_instant(node: exp.Expr, zoned: Collection[str]) -> bool:
    if isinstance(node, exp.Column):
        return node.name in zoned
    # to_timestamp. With a scale it is epoch_ms, which gives no zone.
    return isinstance(node, exp.UnixToTime) and not node.args.get("scale")


def _needs_a_zone(instant: exp.Expr) -> bool:
    """Not if the user gave it one, or set it against a time that has one."""
    around = instant.find_ancestor(exp.Predicate) or instant.root()
    return not any(map(_has_a_zone, around.walk()))


def _has_a_zone(node: exp.Expr) -> bool:
    match node:
        case exp.Literal():
            return bool(node.is_string and _HAS_OFFSET.search(node.name))
        case exp.Cast():
            return node.to.is_type(exp.DType.TIMESTAMPTZ)
        case exp.Anonymous():
            return node.name.lower() in _ZONED_FUNCTIONS
        case _:
            return isinstance(node, exp.AtTimeZone | exp.CurrentTimestamp)
