"""The one place where a tree becomes the text of an engine's SQL.

Trees mean what they mean in DuckDB. For a server, rules first rewrite what would differ there.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache

from sqlglot import ErrorLevel, exp
from sqlglot.errors import UnsupportedError

from sqlkpi.errors import UsageError, suggest
from sqlkpi.query import for_postgres, for_spark
from sqlkpi.query.rewriting import rewritten, with_files_as_tables

DIALECTS = ("duckdb", "postgres", "spark")
_RULES = {"postgres": for_postgres.RULES, "spark": for_spark.RULES}
_BUILD = "sqlkpi_build"


def prepared(build: Callable[..., exp.Query], *arguments: Hashable) -> exp.Expr:
    """Stands for `build(*arguments)` as the body of a CTE.

    Spelling the same maths again took longer than DuckDB takes to run it on kept cells.
    """
    query, text = _spelt(build, *arguments)
    node = exp.Var(this=text)
    # Behind a function, as copying a node copies its notes.
    node.meta[_BUILD] = lambda: query.copy()
    return node


@lru_cache(maxsize=256)
def _spelt(build: Callable[..., exp.Query], *arguments: Hashable) -> tuple[exp.Query, str]:
    query = build(*arguments)
    return query, to_sql(query)


def _built(root: exp.Expr) -> exp.Expr:
    built: exp.Expr = root.transform(lambda node: node.meta_get(_BUILD, lambda: node)())
    return built


def to_sql(node: exp.Expr, dialect: str = "duckdb", *, pretty: bool = False) -> str:
    if dialect not in DIALECTS:
        raise UsageError(f"There is no dialect {dialect!r}. {suggest(dialect, DIALECTS)}")
    if dialect not in _RULES and not pretty:
        return node.sql(dialect=dialect, comments=False)
    node = _built(node)
    if dialect not in _RULES:
        return node.sql(dialect=dialect, copy=False, pretty=True, comments=False)
    try:
        return rewritten(with_files_as_tables(node), _RULES[dialect]).sql(
            dialect, copy=False, pretty=pretty, comments=False, unsupported_level=ErrorLevel.RAISE
        )
    except UnsupportedError as error:
        raise UsageError(
            f"This cannot be said in the {dialect} dialect: {error}. "
            "Work the value out with --query, in the engine's own SQL."
        ) from error
