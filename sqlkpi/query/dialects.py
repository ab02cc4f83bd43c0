"""The one place where a tree becomes the text of an engine's SQL.

Trees mean what they mean in DuckDB. For a server, rules first rewrite what would differ there.
"""

from sqlglot import ErrorLevel, exp
from sqlglot.errors import UnsupportedError

from sqlkpi.errors import UsageError, suggest
from sqlkpi.query import for_postgres, for_spark
from sqlkpi.query.rewriting import rewritten, with_files_as_tables

DIALECTS = ("duckdb", "postgres", "spark")
_RULES = {"postgres": for_postgres.RULES, "spark": for_spark.RULES}


def to_sql(node: exp.Expr, dialect: str = "duckdb", *, pretty: bool = False) -> str:
    if dialect not in DIALECTS:
        raise UsageError(f"There is no dialect {dialect!r}. {suggest(dialect, DIALECTS)}")
    if dialect not in _RULES:
        return node.sql(dialect=dialect, pretty=pretty, comments=False)
    try:
        return rewritten(with_files_as_tables(node), _RULES[dialect]).sql(
            dialect, copy=False, pretty=pretty, comments=False, unsupported_level=ErrorLevel.RAISE
        )
    except UnsupportedError as error:
        raise UsageError(
            f"This cannot be said in the {dialect} dialect: {error}. "
            "Work the value out with --query, in the engine's own SQL."
        ) from error
