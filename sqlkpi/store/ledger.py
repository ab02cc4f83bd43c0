"""A small bookkeeping table, read and written as frozen dataclasses, on any engine."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar, get_args, get_type_hints

from sqlglot import exp

from sqlkpi.query import names as sql
from sqlkpi.store.database import Database

T = TypeVar("T")

_SQL_TYPES: dict[type, str] = {
    str: "TEXT",
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE",
    dt.date: "DATE",
    dt.datetime: "TIMESTAMPNTZ",
}


@dataclass(frozen=True)
class Ledger(Generic[T]):
    """Each field of `kind` is a column. Times are UTC, without a zone."""

    name: str
    kind: type[T]
    comment: str

    def read(self, database: Database) -> list[T]:
        if database.find(self.name) is None:
            return []
        query = exp.select(*map(sql.column, self._types)).from_(sql.table(self.name))
        return [self.kind(*row) for row in database.engine.fetch(query)]

    def write(self, database: Database, records: Sequence[T]) -> None:
        """The whole table, since not every engine can update or delete a row."""
        nothing = [sql.named(sql.cast(exp.Null(), t), name) for name, t in self._types.items()]
        database.put(self.name, exp.select(*nothing).where(exp.false()), self.comment)
        self._insert(database, records)

    def add(self, database: Database, records: Sequence[T]) -> None:
        if database.find(self.name) is None:
            self.write(database, records)
        else:
            self._insert(database, records)

    def _insert(self, database: Database, records: Sequence[T]) -> None:
        rows = [
            exp.Tuple(expressions=[sql.literal(getattr(record, name)) for name in self._types])
            for record in records
        ]
        if rows:
            columns = list(map(sql.identifier, self._types))
            into = exp.Schema(this=sql.table(self.name), expressions=columns)
            database.engine.execute(exp.Insert(this=into, expression=exp.Values(expressions=rows)))

    @cached_property
    def _types(self) -> dict[str, str]:
        hints = get_type_hints(self.kind)
        return {name: _SQL_TYPES[(get_args(hint) or [hint])[0]] for name, hint in hints.items()}
