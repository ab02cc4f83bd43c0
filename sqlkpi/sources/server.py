"""A table, view or query on a server: PostgreSQL or Spark."""

import uuid
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from sqlglot import exp

from sqlkpi.engines.base import EngineOptions
from sqlkpi.engines.remote import RemoteEngine
from sqlkpi.engines.servers import connect
from sqlkpi.errors import UsageError
from sqlkpi.query import names as sql
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.parse import parse_query
from sqlkpi.query.rewriting import as_native
from sqlkpi.sources.base import Relation
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.tables import by_spelling, only_table
from sqlkpi.sources.typed import TypedColumns
from sqlkpi.spec.column import require_name


def open_server(given: Any, options: ReadOptions, engine_options: EngineOptions) -> "ServerSource":
    if options.table is not None and options.query is not None:
        raise UsageError("Give --table or --query, not both.")
    if hasattr(given, "sparkSession"):
        return SparkFrameSource(connect(given.sparkSession, engine_options), given)
    return ServerSource(connect(given, engine_options), options)


class ServerSource:
    def __init__(self, engine: RemoteEngine, options: ReadOptions) -> None:
        self.engine, self.table = engine, options.table
        self._origin: exp.Table | exp.Subquery | None = None
        if options.query is not None:
            self._origin = parse_query(options.query, engine.dialect).subquery("query")
        self._is_query = options.query is not None

    @property
    def label(self) -> str:
        return f"{self.table or 'a query'} in {self.engine.place}"

    @property
    def identity(self) -> str:
        if self._origin is None:
            return f"{self.table} in {self.engine.place}"
        return f"{to_sql(self._origin, self.engine.dialect)} in {self.engine.place}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.engine.reading():
            if self._origin is None or not self._is_query:
                self._origin = self._find_table()
            self._columns = TypedColumns(self.engine, as_native(self._origin, self.engine.dialect))
            yield

    def version(self) -> Hashable | None:
        # Neither engine can prove that a table's rows are those of an earlier look.
        return None

    def names(self) -> Sequence[str]:
        return self._columns.names()

    def relation(self, names: Sequence[str]) -> Relation:
        relation = self._columns.relation(names)
        for name, selected in zip(names, list(relation.query.expressions), strict=False):
            value = self.engine.comparable(relation.columns[name], selected.unalias().copy())
            if value != selected.unalias():
                selected.replace(sql.named(value, name))
        return relation

    def _find_table(self) -> exp.Table:
        if self.table is not None:
            for parts in dict.fromkeys([(self.table,), tuple(self.table.split("."))]):
                if all(parts) and len(parts) <= 3 and (table := self.engine.table(parts)):
                    return table
        listed = by_spelling(self.engine.tables())
        if self.table is None:
            self.table = only_table(listed, self.engine.place)
        # In another letter case, with or without its schema.
        qualified = {f"{each.schema}.{each.name}": each for each in listed.values() if each.schema}
        choices = listed | qualified if "." in self.table else listed
        self.table = require_name(self.table, choices, "table")
        found = choices[self.table]
        parts = (found.name,) if found.is_visible else (found.schema or "", found.name)
        return self.engine.table(parts) or sql.table(found.name, found.schema)


class SparkFrameSource(ServerSource):
    """A Spark DataFrame, which stays on the cluster."""

    label = "the Spark data frame"
    identity = "Spark data frame"

    def __init__(self, engine: Any, frame: object) -> None:
        self._view = f"_sqlkpi_frame_{uuid.uuid4().hex[:12]}"
        super().__init__(engine, ReadOptions(table=self._view))
        self._registered = partial(engine.registered, self._view, frame)

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.engine.reading(), self._registered(), super().reading():
            yield

    def relation(self, names: Sequence[str]) -> Relation:
        reason = "A Spark data frame has no name in SQL. Make it a table or view first."
        return replace(super().relation(names), unshareable=reason)
