"""What the engines on a server share: they scan there, and hold small sets of cells here.

Held cells need no right to write on the server, and each later step of a question costs
milliseconds where Spark would start a job.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from sqlkpi.engines.base import Catalog, EngineOptions, ListedTable, Row
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.engines.transfer import received
from sqlkpi.query import names
from sqlkpi.query.rewriting import is_native
from sqlkpi.spec.column import SQL_TYPES, Column

if TYPE_CHECKING:
    from numpy.typing import NDArray

MOST_HELD_CELLS = 100_000
"""More than these stay on the server, where each query groups the rows again."""
BATCH_ROWS = 20_000


class RemoteEngine(ABC):
    dialect: str
    catalog: Catalog
    is_columnar = False
    keeps_many_cells = False

    def __init__(self, options: EngineOptions, place: str, login: object) -> None:
        self.options = options
        self.place = place
        """The server and database, without a user or password."""
        self.login = login
        """Equal for two engines that could share one connection."""
        self.rows_received = 0
        self._held: set[str] = set()

    @abstractmethod
    def reading(self) -> AbstractContextManager[None]:
        """Settings under which queries mean what they do in DuckDB, for one question."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def tables(self) -> list[ListedTable]: ...

    @abstractmethod
    def table(self, parts: Sequence[str]) -> exp.Table | None:
        """The table or view with this name, which may follow its schema's."""

    @abstractmethod
    def comparable(self, column: Column, value: exp.Expr) -> exp.Expr:
        """A source's column in a form that groups, compares and adds up as in DuckDB."""

    @abstractmethod
    def _fetch(self, query: exp.Expr) -> list[Row]: ...

    @abstractmethod
    def _batches(self, query: exp.Query) -> Iterator[Sequence[Row]]: ...

    @abstractmethod
    def _describe(self, query: exp.Query) -> list[Column]: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    @cached_property
    def _local(self) -> DuckDBEngine:
        return DuckDBEngine(self.options)

    def fetch(self, query: exp.Expr) -> list[Row]:
        if self._is_local(query):
            return self._local.fetch(query)
        rows = self._fetch(self.for_server(query))
        self.rows_received += len(rows)
        return rows

    def batches(self, query: exp.Query) -> Iterator[Sequence[Row]]:
        """As `fetch`, for a result that may be as long as the source."""
        for batch in self._batches(self.for_server(query)):
            self.rows_received += len(batch)
            yield batch

    def arrays(self, query: exp.Expr) -> list["NDArray[Any]"]:
        if self._is_local(query):
            return self._local.arrays(query)
        assert isinstance(query, exp.Query)
        with received(self._local, self.describe(query), [self.fetch(query)]) as rows:
            return self._local.arrays(rows)

    def describe(self, query: exp.Query) -> list[Column]:
        if self._is_local(query):
            return self._local.describe(query)
        return self._describe(self.for_server(query))

    def execute(self, statement: exp.Expr) -> None:
        self._fetch(self.for_server(statement))

    def keep(self, query: exp.Query) -> exp.Table | None:
        kept = self._local.keep(query) if self._is_local(query) else self._hold(query)
        if kept is not None:
            self._held.add(kept.name)
        return kept

    def release(self, kept: exp.Table) -> None:
        self._held.discard(kept.name)
        self._local.release(kept)

    def close(self) -> None:
        self._disconnect()
        if "_local" in vars(self):
            self._local.close()
            del self._local

    def holds_part_of(self, query: exp.Expr) -> bool:
        return any(table.name in self._held for table in query.find_all(exp.Table))

    def for_server(self, query: Any) -> Any:
        """Held cells that meet the server's tables in one query are sent along as values."""
        if not self.holds_part_of(query):
            return query
        return query.transform(
            lambda node: (
                self._as_values(node)
                if isinstance(node, exp.Table) and node.name in self._held
                else node
            )
        )

    def _hold(self, query: exp.Query) -> exp.Table | None:
        columns = self.describe(query)
        if not all(column.type in SQL_TYPES for column in columns):
            return None
        rows = self.fetch(_unless_many(query, columns))
        if not rows:
            return None
        with received(self._local, columns, [rows]) as cells:
            return self._local.keep(cells)

    def _is_local(self, query: exp.Expr) -> bool:
        return self.holds_part_of(query) and all(
            table.name in self._held for table in stored_tables(query)
        )

    def _as_values(self, table: exp.Table) -> exp.Subquery:
        whole = exp.select("*").from_(names.table(table.name, table.db, table.catalog))
        columns, rows = self._local.describe(whole), self._local.fetch(whole)
        blank = [tuple(None for _ in columns)]
        values = exp.values(
            [tuple(map(names.literal, row)) for row in rows or blank],
            alias="held",
            columns=[column.name for column in columns],
        )
        typed = (
            names.named(names.cast(names.column(each.name), each.sql_type), each.name)
            for each in columns
        )
        sent = exp.select(*typed).from_(values, copy=False).where(exp.Boolean(this=bool(rows)))
        return sent.subquery(table.alias_or_name, copy=False)


def stored_tables(query: exp.Expr) -> list[exp.Table]:
    """What the query reads, other than its own steps."""
    steps = {step.alias for step in query.find_all(exp.CTE)}
    tables = query.find_all(exp.Table)
    return [each for each in tables if each.db or each.name not in steps or is_native(each)]


def _unless_many(query: exp.Query, columns: Sequence[Column]) -> exp.Select:
    """All of the rows, or none where there are too many: the server counts before it sends."""
    count = names.as_own(exp.Window(this=exp.Count(this=exp.Star())), "cell_count")
    first = exp.select("*").from_(query.subquery("cells")).limit(MOST_HELD_CELLS + 1, copy=False)
    counted = exp.select("*", count).from_(first.subquery("first_cells", copy=False), copy=False)
    few = exp.select(*(names.column(column.name) for column in columns))
    few.from_(counted.subquery("counted", copy=False), copy=False)
    return few.where(names.own("cell_count") <= MOST_HELD_CELLS, copy=False)
