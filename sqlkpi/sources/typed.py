"""Sources whose engine knows their types already: tables, queries, frames and Parquet."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.query import names as sql
from sqlkpi.sources.base import Relation
from sqlkpi.spec.column import Column, ColumnType, free_name


class TypedColumns:
    """The columns of `origin`, with each field of a struct as a column `outer.inner`."""

    def __init__(self, engine: Engine, origin: exp.Table | exp.Subquery) -> None:
        self._origin = origin
        self._columns: dict[str, tuple[Column, exp.Expr]] = {}
        described = engine.describe(exp.select("*").from_(origin.copy()))
        for top in described:
            for name, leaf, node in _leaves(top.name, top, sql.column(top.name)):
                if leaf is not top:
                    name = free_name(name, [*self._columns, *(each.name for each in described)])
                self._columns[name] = Column(name, leaf.type, leaf.sql_type), node

    def names(self) -> list[str]:
        return list(self._columns)

    def relation(self, names: Sequence[str]) -> Relation:
        selected = [self._selected(name) for name in names] or [sql.as_own(sql.literal(1), "one")]
        query = exp.select(*selected, copy=False).from_(self._origin.copy(), copy=False)
        return Relation(query, {name: self._columns[name][0] for name in names})

    def _selected(self, name: str) -> exp.Expr:
        column, node = self._columns[name]
        if column.type is ColumnType.FLOAT:
            node = sql.nan_as_missing(node)
        return node.copy() if isinstance(node, exp.Column) else sql.named(node, name)


def _leaves(name: str, column: Column, node: exp.Expr) -> Iterator[tuple[str, Column, exp.Expr]]:
    if not column.fields:
        yield name, column, node
    for member in column.fields:
        yield from _leaves(f"{name}.{member.name}", member, member_of(node, member.name))


def member_of(struct: exp.Expr, name: str) -> exp.Expr:
    return exp.Dot(this=exp.Paren(this=struct.copy()), expression=sql.identifier(name))
