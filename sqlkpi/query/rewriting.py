"""Rewrites that both servers need for a DuckDB expression to keep its meaning."""

import os
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from sqlglot import exp

from sqlkpi.query.calls import call
from sqlkpi.query.names import double, grouped, literal, table, when

Rules = Mapping[type[exp.Expr], Callable[[Any], exp.Expr]]
"""Each rule takes a node whose children are rewritten already, and returns what replaces it."""

_NATIVE = "sqlkpi_native"


def as_native(origin: Any, dialect: str) -> Any:
    """Marks a server's table, or a query written in its own SQL, which no rule may change."""
    origin.meta[_NATIVE] = dialect
    return origin


def is_native(node: exp.Expr) -> bool:
    return node.meta_get(_NATIVE) is not None


def rewritten(root: exp.Expr, rules: Rules) -> exp.Expr:
    holder = exp.Paren(this=root.copy())
    for node in reversed(list(holder.dfs(prune=is_native))):
        if (rule := rules.get(type(node))) and (replacement := rule(node)) is not node:
            node.replace(replacement)
    result: exp.Expr = holder.this.pop()
    return result


def with_files_as_tables(root: exp.Expr) -> exp.Expr:
    """A server cannot read the user's files, so SQL for it reads a table of their name."""
    if not any(map(_reads_files, root.dfs(prune=is_native))):
        return root

    def as_table(node: exp.Expr) -> exp.Expr:
        is_typed_files = isinstance(node, exp.Subquery) and node.alias == "source"
        if not (is_typed_files or _reads_files(node)):
            return node
        if (files := next(filter(_reads_files, node.walk()), None)) is None:
            return node
        stored = table(_name_of(files))
        stored.set("alias", node.args.get("alias"))
        return stored

    return root.transform(as_table)


def _reads_files(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Func):
        return False
    name = node.this.name if isinstance(node.this, exp.Anonymous) else node.this.sql_name()
    return name.lower().startswith("read_")


def _name_of(files: exp.Expr) -> str:
    """One file's name, else that of the folder which holds them all."""
    first = next(files.this.iter_expressions())
    paths = [each.name for each in first.find_all(exp.Literal)]
    shared = os.path.commonpath([path.partition("*")[0] for path in paths])
    return PurePath(shared).name.partition(".")[0]


def is_users(node: exp.Expr) -> bool:
    """Whether it reads a column of the user's: sqlkpi's own are not quoted."""
    return any(each.this.args.get("quoted") for each in node.find_all(exp.Column))


def _divide(node: exp.Div) -> exp.Expr:
    """By zero, DuckDB gives an infinity or NaN where the servers fail."""
    left, right = node.this, node.expression
    if right.is_number and right.to_py():
        return exp.Div(this=double(left), expression=right.copy()) if is_users(left) else node
    divisor = right.unnest()
    if isinstance(divisor, exp.Nullif | exp.Ln):
        return exp.Div(this=double(left), expression=right.copy()) if is_users(node) else node
    if not is_users(right):
        return exp.Div(this=left.copy(), expression=_unless_zero(right))
    infinite = double(left) * literal(float("inf"))
    finite = exp.Div(this=double(left), expression=_unless_zero(right))
    return when(grouped(right).eq(0), infinite, finite)


def _unless_zero(node: exp.Expr) -> exp.Expr:
    return exp.Nullif(this=node.unnest().copy(), expression=literal(0))


def _of_doubles(node: exp.AggFunc) -> exp.Expr:
    """A mean of decimals is a rounded decimal on the servers."""
    holder = node.this if isinstance(node.this, exp.Distinct) else None
    if holder is None:
        node.set("this", double(node.this))
    else:
        holder.set("expressions", [double(each) for each in holder.expressions])
    return node


def _logarithm(node: exp.Log) -> exp.Expr:
    base, number = (node.this, node.expression) if node.expression else (literal(10), node.this)
    if base == literal(10):
        return call("LOG10", double(number))
    return exp.Paren(this=exp.Ln(this=double(number)) / exp.Ln(this=double(base)))


def _like(node: exp.Like | exp.ILike) -> exp.Expr:
    """A backslash in a pattern is an ordinary character in DuckDB."""
    pattern = node.expression
    if pattern.is_string and not isinstance(node.parent, exp.Escape):
        node.set("expression", literal(pattern.name.replace("\\", "\\\\")))
    return node


def _full_match(node: exp.RegexpFullMatch) -> exp.Expr:
    if not node.expression.is_string or node.args.get("options"):
        return node
    whole = literal(f"^(?:{node.expression.name})$")
    return exp.Paren(this=exp.RegexpLike(this=grouped(node.this), expression=whole))


def is_cast_to_date(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.Cast) and node.parent.to.is_type(exp.DType.DATE)


SHARED_RULES: Rules = {
    exp.Div: _divide,
    exp.RegexpFullMatch: _full_match,
    exp.Dayname: lambda node: exp.TimeToStr(this=node.this.copy(), format=literal("%A")),
    exp.Monthname: lambda node: exp.TimeToStr(this=node.this.copy(), format=literal("%B")),
    exp.Avg: _of_doubles,
    exp.Log: _logarithm,
    exp.Like: _like,
    exp.ILike: _like,
}
