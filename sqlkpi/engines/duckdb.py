"""DuckDB: a private in-memory database that attaches files, or the user's own connection."""

import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
from sqlglot import exp

from sqlkpi.engines.base import EngineOptions, Row
from sqlkpi.engines.duckdb_errors import message_of, translated
from sqlkpi.engines.duckdb_files import attach
from sqlkpi.engines.waiting import interruptibly, progress_listener
from sqlkpi.errors import Error, LockedError, UsageError
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql
from sqlkpi.spec.column import Column, ColumnType

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame

T = TypeVar("T")
Connection = duckdb.DuckDBPyConnection


_TYPE_IDS = {
    ColumnType.BOOLEAN: "boolean",
    ColumnType.INTEGER: "tinyint smallint integer bigint hugeint "
    "utinyint usmallint uinteger ubigint uhugeint",
    ColumnType.DECIMAL: "decimal",
    ColumnType.FLOAT: "float double",
    ColumnType.TEXT: "varchar enum uuid null",
    ColumnType.DATE: "date",
    ColumnType.TIMESTAMP: "timestamp timestamp_s timestamp_ms timestamp_ns",
    ColumnType.NESTED: "struct list array map union variant",
}
_TYPES = {type_id: kind for kind, ids in _TYPE_IDS.items() for type_id in ids.split()}
_TYPES |= dict.fromkeys(["timestamp with time zone", "timestamptz_ns"], ColumnType.TIMESTAMPTZ)


class DuckDBEngine:
    dialect = "duckdb"
    is_columnar = True
    keeps_many_cells = True

    def __init__(
        self, options: EngineOptions | None = None, connection: Connection | None = None
    ) -> None:
        self.options = options or EngineOptions()
        self.is_borrowed = connection is not None
        """Whether the connection is the user's, who may write through it at any time."""
        self._connection = connection or self._connect()
        self._owns_connection = connection is None
        self._frames: dict[str, object] = {}
        self._catalogs: dict[Path, str] = {}
        self._is_in_transaction = False

    @property
    def connection(self) -> Connection:
        return self._connection

    @property
    def can_keep(self) -> bool:
        """Whether a kept table will still be there for the next question."""
        return not self.is_borrowed and not self._is_in_transaction

    def _connect(self) -> Connection:
        # DuckDB makes the folder when it first spills. Its default is in the working directory.
        spill = Path(tempfile.gettempdir()) / f"sqlkpi-{uuid.uuid4().hex}"
        weakref.finalize(self, shutil.rmtree, spill, ignore_errors=True)
        config: dict[str, Any] = {"temp_directory": str(spill)}
        config["autoinstall_known_extensions"] = False
        if self.options.memory_limit is not None:
            config["memory_limit"] = self.options.memory_limit
        if self.options.threads is not None:
            config["threads"] = self.options.threads
        try:
            connection = duckdb.connect(config=config)
        except duckdb.Error as error:
            raise UsageError(f"Check --memory-limit and --threads. {message_of(error)}") from error
        polled = progress_listener.get() is not None
        connection.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar_print = false; "
            f"SET enable_progress_bar = {polled}; SET python_enable_replacements = false"
        )
        return connection

    def fetch(self, query: exp.Expr | str) -> list[Row]:
        return self._run(query, Connection.fetchall)

    def arrays(self, query: exp.Expr) -> list["NDArray[Any]"]:
        columns: dict[str, Any] = self._run(query, Connection.fetchnumpy)
        return list(columns.values())

    def frame(self, query: exp.Expr) -> "DataFrame":
        return self._run(query, Connection.df)

    def describe(self, query: exp.Query) -> list[Column]:
        with translated():
            relation = self._connection.sql(to_sql(query))
            return list(map(_column, relation.columns, relation.types))

    def keep(self, query: exp.Query) -> exp.Table:
        kept = names.table(f"_sqlkpi_cells_{uuid.uuid4().hex[:12]}", "main", "temp")
        self.execute(f"CREATE TEMP TABLE {to_sql(kept)} AS {to_sql(query)}")
        return kept

    def release(self, kept: exp.Table) -> None:
        with suppress(Error):
            self.execute(f"DROP TABLE IF EXISTS {to_sql(kept)}")

    def execute(self, statement: exp.Expr | str) -> None:
        """Text is for statements that only DuckDB has; users' words go through `query.names`."""
        self._run(statement, lambda _: None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN")
        self._is_in_transaction = True
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(Error):
                self.execute("ROLLBACK")
            raise
        finally:
            self._is_in_transaction = False

    @cached_property
    def threads(self) -> int:
        return int(self.fetch("SELECT current_setting('threads')")[0][0])

    @contextmanager
    def setting(self, name: str, value: int) -> Iterator[None]:
        """A setting that only tunes speed, for the block, unless the user has locked them."""
        [(earlier, is_locked)] = self.fetch(
            f"SELECT current_setting('{name}'), current_setting('lock_configuration')"
        )
        if is_locked:
            yield
            return
        self.execute(f"SET SESSION {name} = {value}")
        try:
            yield
        finally:
            with suppress(Error):
                self.execute(f"SET SESSION {name} = {earlier}")

    def close(self) -> None:
        self._frames.clear()
        if self._owns_connection:
            self._connection.close()

    def register(self, name: str, frame: object) -> None:
        """A DataFrame or Arrow table as the view `name`, read in place."""
        with translated():
            self._connection.register(name, frame)
        self._frames[name] = frame

    @contextmanager
    def registered(self, name: str, frame: object) -> Iterator[None]:
        self.register(name, frame)
        try:
            yield
        finally:
            del self._frames[name]
            with suppress(duckdb.Error):
                self._connection.unregister(name)

    @contextmanager
    def attached(self, path: Path, *, write: bool = False) -> Iterator[str]:
        """The file as the default catalog, whose name is yielded.

        It is held only for the block, so that others can write between two questions. A block
        inside another for the same file shares the outer one's mode: open for writing first.
        """
        path = path.resolve()
        with ExitStack() as stack:
            if path not in self._catalogs:
                self._catalogs[path] = stack.enter_context(self._opened(path, write))
                stack.callback(self._catalogs.pop, path)
            [(earlier,)] = self.fetch("SELECT current_database()")
            self.execute(f"USE {to_sql(names.identifier(self._catalogs[path]))}")
            stack.callback(self.execute, f"USE {to_sql(names.identifier(earlier))}")
            yield self._catalogs[path]

    @contextmanager
    def _opened(self, path: Path, write: bool) -> Iterator[str]:
        if self.is_borrowed and (catalog := self._catalog_of(path)):
            yield catalog
            return
        catalog = f"_sqlkpi_file_{len(self._catalogs)}"
        if attach(self._connection, path, catalog, write, self.options.wait):
            try:
                yield catalog
            finally:
                self.execute(f"DETACH {catalog}")
        else:
            with self._joined(path):
                yield self.fetch("SELECT current_database()")[0][0]

    def _catalog_of(self, path: Path) -> str | None:
        files = self.fetch("SELECT database_name, path FROM duckdb_databases() WHERE path <> ''")
        return next((name for name, file in files if Path(file).resolve() == path), None)

    @contextmanager
    def _joined(self, path: Path) -> Iterator[None]:
        """A process opens a file once, so work through the user's instance of it."""
        try:
            joined = duckdb.connect(path)
        except duckdb.Error:
            try:
                joined = duckdb.connect(path, read_only=True)
            except duckdb.Error as error:
                raise LockedError(
                    f"{path} is held by another connection in this program. "
                    "Close it, or give that connection to sqlkpi.open()."
                ) from error
        earlier = self._connection, self.is_borrowed
        self._connection, self.is_borrowed = joined, True
        try:
            joined.execute("SET SESSION TimeZone = 'UTC'")
            for name, frame in self._frames.items():
                joined.register(name, frame)
            yield
        finally:
            self._connection, self.is_borrowed = earlier
            joined.close()

    def _run(self, statement: exp.Expr | str, collect: Callable[[Connection], T]) -> T:
        sql = statement if isinstance(statement, str) else to_sql(statement)
        connection = self._connection
        with translated():
            return interruptibly(
                lambda: collect(connection.execute(sql)),
                connection.interrupt,
                lambda: percent if (percent := connection.query_progress()) >= 0 else None,
            )


def local_engine(engine: object) -> AbstractContextManager[DuckDBEngine]:
    """`engine` if it is DuckDB, which spares starting another."""
    return nullcontext(engine) if isinstance(engine, DuckDBEngine) else closing(DuckDBEngine())


def is_connection(source: object) -> bool:
    return isinstance(source, Connection)


def _column(name: str, sql_type: Any) -> Column:
    members = sql_type.children if sql_type.id == "struct" else []
    fields = tuple(_column(*member) for member in members)
    return Column(name, _TYPES.get(sql_type.id, ColumnType.OTHER), str(sql_type), fields)
