"""Calls of one engine's own functions, which sqlglot must not respell."""

from sqlglot import exp

from sqlkpi.query import names as sql

_LONGEST_IN = 4


def call(function: str, *arguments: object, **options: object) -> exp.Anonymous:
    """Arguments that are not nodes are values."""
    named = [exp.EQ(this=exp.var(name), expression=_node(value)) for name, value in options.items()]
    return exp.Anonymous(this=function, expressions=[*map(_node, arguments), *named])


def matches(cell: exp.Expr, pattern: str) -> exp.Expr:
    return call("regexp_full_match", cell, pattern)


def one_of(cell: exp.Expr, texts: tuple[str, ...]) -> exp.Expr:
    """In short lists: DuckDB turns a longer IN into a join, which loses the order of the rows."""
    lists = (texts[at : at + _LONGEST_IN] for at in range(0, len(texts), _LONGEST_IN))
    tests = [cell.isin(*map(sql.literal, each)) for each in lists]
    return tests[0] if len(tests) == 1 else exp.paren(exp.or_(*tests, copy=False), copy=False)


def _node(value: object) -> exp.Expr:
    match value:
        case exp.Expr():
            return value.copy()
        case list():
            return exp.Array(expressions=[_node(item) for item in value])
        case dict():
            members = (exp.PropertyEQ(this=_node(k), expression=_node(v)) for k, v in value.items())
            return exp.Struct(expressions=list(members))
        case _:
            return sql.literal(value)
