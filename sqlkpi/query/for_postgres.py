"""Where PostgreSQL would refuse a DuckDB expression, or give another answer."""

import re

from sqlglot import exp

from sqlkpi.query.names import double, identifier
from sqlkpi.query.rewriting import SHARED_RULES, Rules, call, rewritten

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


def _compare(node: exp.Expr) -> exp.Expr:
    for side in ("this", "expression", "low", "high"):
        value = node.args.get(side)
        if value is not None and value.is_string and not _DATE.match(value.name):
            node.set(side, exp.Paren(this=_by_bytes(value)))
    return node


RULES: Rules = {
    **SHARED_RULES,
    exp.Round: _round,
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
        # The collation reaches the column only if it is text, so its type need not be known.
        node.set("this", exp.Coalesce(this=key.copy(), expressions=[_by_bytes(exp.Null())]))
    return node
