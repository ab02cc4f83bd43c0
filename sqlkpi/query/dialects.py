"""The one place where a tree becomes the text of an engine's SQL."""

from sqlglot import exp

from sqlkpi.errors import UsageError, suggest

DIALECTS = ("duckdb", "postgres", "spark")


def to_sql(node: exp.Expr, dialect: str = "duckdb", *, pretty: bool = False) -> str:
    if dialect not in DIALECTS:
        raise UsageError(f"There is no dialect {dialect!r}. {suggest(dialect, DIALECTS)}")
    return node.sql(dialect=dialect, pretty=pretty, comments=False)
