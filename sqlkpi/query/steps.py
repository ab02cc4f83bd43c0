"""Chains the named steps in sql/ into one query."""

from functools import cache
from pathlib import Path

import sqlglot
from sqlglot import exp

from sqlkpi.query.names import own_table

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the folder inside the package; a clone has it beside the package.
SQL_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"


@cache
def _parsed(name: str) -> exp.Query:
    text = (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")
    return sqlglot.parse_one(text, read="duckdb", into=exp.Select)


class Steps:
    """A WITH clause under construction. Queries given to it become part of it."""

    def __init__(self) -> None:
        self._ctes: list[exp.CTE] = []
        self.last = ""

    def add(self, name: str, query: exp.Query) -> "Steps":
        self._ctes.append(exp.CTE(this=query, alias=exp.TableAlias(this=own_table(name).this)))
        self.last = name
        return self

    def apply(self, name: str, **inputs: str) -> "Steps":
        """Add sql/<name>.sql. `inputs` maps a relation that it reads to the one to read instead."""
        step = _parsed(name).copy()
        for table in step.find_all(exp.Table) if inputs else ():
            if table.name in inputs:
                table.set("this", own_table(inputs[table.name]).this)
        return self.add(name.rpartition("/")[2], step)

    def from_last(self, *nodes: exp.Expr) -> exp.Select:
        return exp.Select(expressions=list(nodes)).from_(own_table(self.last), copy=False)

    def finish(self, query: exp.Select) -> exp.Select:
        query.set("with_", exp.With(expressions=self._ctes))
        return query
