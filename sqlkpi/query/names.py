"""Users' names and values as SQL nodes. Nothing else puts them into a query."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache

from sqlglot import exp

_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def column(name: str, table: str | None = None) -> exp.Column:
    """A user's column."""
    return exp.Column(this=identifier(name), table=identifier(table) if table else None)


def table(name: str, schema: str | None = None, catalog: str | None = None) -> exp.Table:
    return exp.Table(
        this=identifier(name),
        db=identifier(schema) if schema else None,
        catalog=identifier(catalog) if catalog else None,
    )


def named(node: exp.Expr, name: str) -> exp.Alias:
    """`node` under a user's name."""
    return exp.Alias(this=node.copy(), alias=identifier(name))


def own(name: str) -> exp.Column:
    """A column that sqlkpi named itself, left unquoted for the reader."""
    return exp.Column(this=_own_identifier(name))


def as_own(node: exp.Expr, name: str) -> exp.Alias:
    return exp.Alias(this=node.copy(), alias=_own_identifier(name))


def own_table(name: str) -> exp.Table:
    return exp.Table(this=_own_identifier(name))


def _own_identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=not _PLAIN_NAME.fullmatch(name))


def literal(value: object) -> exp.Expr:
    """A value with its type kept."""
    match value:
        case None:
            return exp.Null()
        case bool():
            return exp.Boolean(this=value)
        case str():
            return _text(value)
        case float() if not math.isfinite(value):
            spelling = "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
            return cast(_text(spelling), "DOUBLE")
        case float():
            return _float(value)
        case int():
            return exp.Literal.number(value)
        case Decimal():
            return exp.Literal(this=f"{value:f}", is_string=False)
        case dt.datetime():
            kind = "TIMESTAMPTZ" if value.tzinfo else "TIMESTAMPNTZ"
            return cast(_text(value.isoformat(" ")), kind)
        case dt.date():
            return cast(_text(value.isoformat()), "DATE")
        case dt.timedelta():
            return exp.Interval(this=_text(f"{value.total_seconds():f}"), unit=exp.var("SECOND"))
        case bytes():
            return exp.Unhex(this=_text(value.hex()))
        case _:
            return _text(str(value))


def _text(value: str) -> exp.Expr:
    if "\0" not in value:
        return exp.Literal.string(value)
    # A NUL would end the statement early.
    head, tail = value.split("\0", 1)
    nul = exp.Chr(expressions=[exp.Literal.number(0)])
    return exp.Concat(expressions=[_text(head), nul, _text(tail)])


def _float(value: float) -> exp.Expr:
    spelling = repr(float(value))
    # Without an exponent the literal is a DECIMAL, and a long one converts to a nearby double.
    if "e" not in spelling and len(spelling) > 15:
        spelling += "e0"
    return exp.Literal(this=spelling, is_string=False)


def cast(node: exp.Expr, sql_type: str) -> exp.Cast:
    return exp.Cast(this=node.copy(), to=_data_type(sql_type).copy())


def double(node: exp.Expr) -> exp.Cast:
    if isinstance(node, exp.Cast) and node.to.is_type(exp.DType.DOUBLE):
        return node.copy()
    return cast(node, "DOUBLE")


@cache
def _data_type(sql_type: str) -> exp.DataType:
    return exp.DataType.build(sql_type, dialect="duckdb")


def grouped(node: exp.Expr) -> exp.Expr:
    """`node`, safe to use as an operand: hand-built trees get no parentheses of their own."""
    is_operation = isinstance(node, exp.Binary | exp.Predicate | exp.Not | exp.Neg)
    return exp.Paren(this=node.copy()) if is_operation else node.copy()


def when(condition: exp.Expr, then: exp.Expr, otherwise: exp.Expr | None = None) -> exp.Case:
    return first_of([(condition, then)], otherwise)


def first_of(
    branches: Sequence[tuple[exp.Expr, exp.Expr]], otherwise: exp.Expr | None = None
) -> exp.Case:
    """One flat CASE: engines and sqlglot take thousands of branches, but few nested ones."""
    ifs = [exp.If(this=condition.copy(), true=then.copy()) for condition, then in branches]
    return exp.Case(ifs=ifs, default=otherwise.copy() if otherwise else None)


def is_missing(node: exp.Expr) -> exp.Expr:
    return exp.Is(this=grouped(node), expression=exp.Null())


def is_present(node: exp.Expr) -> exp.Expr:
    return exp.Not(this=is_missing(node))


def stacked(queries: Sequence[exp.Select]) -> exp.Query:
    return exp.union(*queries, distinct=False, copy=False) if queries[1:] else queries[0]


def or_zero(node: exp.Expr) -> exp.Expr:
    """`node` becomes part of the result."""
    return exp.Coalesce(this=node, expressions=[literal(0)])


def count_distinct(value: exp.Expr) -> exp.Expr:
    return exp.Count(this=exp.Distinct(expressions=[value]))


def nan_as_missing(node: exp.Expr) -> exp.Expr:
    return exp.Nullif(this=node.copy(), expression=cast(exp.Literal.string("NaN"), "FLOAT"))
