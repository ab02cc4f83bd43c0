"""Where PostgreSQL would refuse a DuckDB expression, or give another answer."""

import re

from sqlglot import exp

from sqlkpi.query.calls import call
from sqlkpi.query.names import cast, double, grouped, identifier, is_present, literal, when
from sqlkpi.query.rewriting import SHARED_RULES, Rules, is_cast_to_date, is_users, rewritten

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _round(node: exp.Round) -> exp.Expr:
    """Only decimals take a number of places here, and only they round a half away from zero."""
    exact = exp.Cast(this=node.this.copy(), to=exp.DataType(this=exp.DType.DECIMAL))
    places = node.args.get("decimals")
    return double(call("ROUND", exact, *([places] if places else [])))


def _number(node: exp.Literal) -> exp.Expr:
    """With an exponent, a literal is a double elsewhere and a decimal here."""
    is_cast = isinstance(node.parent, exp.Cast)
    return double(node) if node.is_number and "e" in node.name.lower() and not is_cast else node


def _by_bytes(node: exp.Expr) -> exp.Expr:
    # PostgreSQL drops the collation where a literal turns out not to be text.
    return exp.Collate(this=node.copy(), expression=identifier("C"))


def _if_text_by_bytes(node: exp.Expr) -> exp.Expr:
    """The collation reaches the column only if it is text, so its type need not be known."""
    return exp.Coalesce(this=node.copy(), expressions=[_by_bytes(exp.Null())])


def _compare(node: exp.Expr) -> exp.Expr:
    if all(isinstance(each, exp.Column) and is_users(each) for each in node.iter_expressions()):
        node.set("this", _if_text_by_bytes(node.this))
    for side in ("this", "expression", "low", "high"):
        value = node.args.get(side)
        if value is not None and value.is_string and not _DATE.match(value.name):
            node.set(side, exp.Paren(this=_by_bytes(value)))
    return node


def _time_part(node: exp.Func) -> exp.Expr:
    part = exp.Extract(this=exp.var(node.sql_name()), expression=node.this.copy())
    return cast(exp.Floor(this=part), "INT")


def _truncate(node: exp.TimestampTrunc) -> exp.Expr:
    """A date would come back with a zone. Adding nothing makes it a plain timestamp first."""
    if not is_cast_to_date(node):
        node.set("this", grouped(node.this) + exp.Interval(this=literal("0"), unit=exp.var("DAY")))
    return node


def _contains(node: exp.Contains) -> exp.Expr:
    return exp.Paren(this=call("STRPOS", node.this, node.expression) > 0)


def _extract_match(node: exp.RegexpExtract) -> exp.Expr:
    """No match gives an empty text in DuckDB."""
    group = node.args.get("group") or literal(0)
    if not node.expression.is_string or not group.is_int:
        return node
    groups = call("REGEXP_MATCH", node.this, literal(f"({node.expression.name})"))
    found = exp.Bracket(this=exp.Paren(this=groups), expressions=[literal(group.to_py() + 1)])
    return when(is_present(node.this), exp.Coalesce(this=found, expressions=[literal("")]))


RULES: Rules = {
    **SHARED_RULES,
    **dict.fromkeys((exp.Hour, exp.Minute, exp.Second, exp.Week, exp.Quarter), _time_part),
    exp.TimestampTrunc: _truncate,
    exp.Contains: _contains,
    exp.RegexpExtract: _extract_match,
    exp.Round: _round,
    exp.Split: lambda node: call("STRING_TO_ARRAY", node.this, node.expression),
    exp.Literal: _number,
    **dict.fromkeys((exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between), _compare),
}


def in_byte_order(query: exp.Expr) -> exp.Expr:
    """Text sorts as on the other engines, whatever the database's collation."""
    return rewritten(query, {exp.Ordered: _order})


def _order(node: exp.Ordered) -> exp.Expr:
    clause = node.parent.parent if node.parent else None
    key = node.this
    if isinstance(clause, exp.Select) and not clause.args.get("distinct"):
        # Inside an expression, a name can no longer mean an output column.
        outputs = {each.alias: each.this for each in clause.expressions if each.alias}
        if isinstance(key, exp.Column) and not key.table:
            key = outputs.get(key.name, key)
    elif not isinstance(clause, exp.Window):
        return node
    if isinstance(key, exp.Column):
        node.set("this", _if_text_by_bytes(key))
    return node
