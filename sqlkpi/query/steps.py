"""Chains the named steps in sql/ into one query."""

from pathlib import Path

import sqlglot
from sqlglot import exp

from sqlkpi.query.dialects import prepared
from sqlkpi.query.names import own_table

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the folder inside the package; a clone has it beside the package.
SQL_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"


def _step(name: str, *inputs: tuple[str, str]) -> exp.Query:
    text = (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")
    step, renamed = sqlglot.parse_one(text, read="duckdb", into=exp.Select), dict(inputs)
    for table in step.find_all(exp.Table):
        if table.name in renamed:
            table.set("this", own_table(renamed[table.name]).this)
    return step


def from_step(name: str, *nodes: exp.Expr) -> exp.Select:
    return exp.Select(expressions=list(nodes), from_=exp.From(this=own_table(name)))


class Steps:
    """A WITH clause under construction. Queries given to it become part of it."""

    def __init__(self) -> None:
        self._ctes: list[exp.CTE] = []
        self.last = ""

    def add(self, name: str, query: exp.Expr) -> "Steps":
        self._ctes.append(exp.CTE(this=query, alias=exp.TableAlias(this=own_table(name).this)))
        self.last = name
        return self

    def apply(self, name: str, **inputs: str) -> "Steps":
        """Add sql/<name>.sql. `inputs` maps a relation that it reads to the one to read instead."""
        return self.add(name.rpartition("/")[2], prepared(_step, name, *inputs.items()))

    def from_last(self, *nodes: exp.Expr) -> exp.Select:
        return from_step(self.last, *nodes)

    def finish(self, query: exp.Select) -> exp.Select:
        query.set("with_", exp.With(expressions=self._ctes))
        return query
