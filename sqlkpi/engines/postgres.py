"""PostgreSQL through psycopg. A question is one read-only transaction, so it sees one snapshot."""

import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import TransactionStatus
from sqlglot import exp

from sqlkpi.engines.base import EngineOptions, ListedTable, Row
from sqlkpi.engines.postgres_catalog import PostgresCatalog
from sqlkpi.engines.postgres_url import parse_url
from sqlkpi.engines.remote import BATCH_ROWS, RemoteEngine
from sqlkpi.engines.waiting import interruptibly
from sqlkpi.errors import Error, InputError, LockedError, UsageError
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.for_postgres import in_byte_order
from sqlkpi.spec.column import Column, ColumnType

T = TypeVar("T")

_TYPE_NAMES = {
    ColumnType.BOOLEAN: "bool",
    ColumnType.INTEGER: "int2 int4 int8",
    ColumnType.DECIMAL: "numeric money",
    ColumnType.FLOAT: "float4 float8",
    ColumnType.DATE: "date",
    ColumnType.TIMESTAMP: "timestamp",
    ColumnType.TIMESTAMPTZ: "timestamptz",
    ColumnType.NESTED: "json jsonb record array",
    ColumnType.OTHER: "time timetz interval bytea",
}
_TYPES = {name: kind for kind, spelt in _TYPE_NAMES.items() for name in spelt.split()}

# LOCAL, so that nothing outlives the transaction on a pooled connection. Compiling a long CASE
# takes longer than running it, so JIT is off.
_SETTINGS = """
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
    SET LOCAL standard_conforming_strings = on; SET LOCAL extra_float_digits = 3;
    SET LOCAL jit = off; SET LOCAL cursor_tuple_fraction = 1;
"""
_WRITER_LOCK = int.from_bytes(b"sqlkpi")
_LOCK_POLL_SECONDS = 0.1


class PostgresEngine(RemoteEngine):
    dialect = "postgres"

    def __init__(self, url: str, options: EngineOptions) -> None:
        self._address = parse_url(url)
        super().__init__(options, self._address.place, self._address)
        self.catalog: PostgresCatalog = PostgresCatalog(self.run)
        self._connection: psycopg.Connection[Row] | None = None
        self._access: str | None = None

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._access is not None:
            yield
            return
        self._begin("READ ONLY")
        try:
            yield
        finally:
            self._end()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        interrupted = self._access
        self._end()
        try:
            with self._only_writer():
                self._begin("READ WRITE")
                try:
                    yield
                    # COMMIT after a failure would roll back without a word; this raises.
                    self.run("RELEASE question; COMMIT")
                finally:
                    self._end()
        finally:
            if interrupted is not None:
                self._begin(interrupted)

    def tables(self) -> list[ListedTable]:
        return self.catalog.tables()

    def table(self, parts: Sequence[str]) -> exp.Table | None:
        return self.catalog.table(parts)

    def comparable(self, column: Column, value: exp.Expr) -> exp.Expr:
        if column.sql_type == "money":
            return exp.Cast(this=value, to=exp.DataType(this=exp.DType.DECIMAL))
        if column.sql_type == "numeric":
            return exp.Nullif(this=value, expression=names.literal("NaN"))
        if column.sql_type == "float4":
            return names.double(value)  # Or its sum would have only seven digits.
        if column.type is not ColumnType.TEXT or column.sql_type == "uuid":
            return value
        if column.sql_type not in ("text", "varchar"):
            value = names.cast(value, "TEXT")
        if self._has_loose_collations:
            return exp.Collate(this=value, expression=names.identifier("default"))
        return value

    def run(self, statement: exp.Expr | str) -> list[Row]:
        """Text is for what only PostgreSQL has; users' words go through `query.names`."""
        return self._run(statement, lambda cursor: cursor.fetchall() if cursor.description else [])

    @cached_property
    def _has_loose_collations(self) -> bool:
        """Under one of those, `a` and `A` may be one value."""
        return bool(self.run("SELECT 1 FROM pg_collation WHERE NOT collisdeterministic"))

    def _fetch(self, query: exp.Expr) -> list[Row]:
        with self.reading():
            return self.run(in_byte_order(query))

    def _batches(self, query: exp.Query) -> Iterator[Sequence[Row]]:
        with self.reading():
            sql = to_sql(in_byte_order(query), self.dialect)
            cursor = f"batches_{uuid.uuid4().hex}"
            self.run(f"DECLARE {cursor} NO SCROLL CURSOR FOR {sql}")
            while batch := self.run(f"FETCH {BATCH_ROWS} FROM {cursor}"):
                yield batch
            self.run(f"CLOSE {cursor}")

    def _describe(self, query: exp.Query) -> list[Column]:
        with self.reading():
            nothing = exp.select("*").from_(query.subquery("described")).limit(0, copy=False)
            return self._run(nothing, lambda cursor: list(map(_column, cursor.description or ())))

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def _connect(self) -> None:
        """Anew where the server has closed an idle connection since the last question."""
        if self._connection is not None:
            with suppress(psycopg.Error):
                self._connection.execute("")
                return
            self._disconnect()
        try:
            # No prepared statements: a pooler may hand the next query to another backend.
            connection = psycopg.connect(
                autocommit=True, prepare_threshold=None, **self._address.parameters
            )
        except psycopg.Error as error:
            reason = str(error).splitlines()[0].removeprefix("connection failed: ")
            # Not chained: psycopg's error holds the connection, and with it the password.
            raise Error(f"Cannot connect to {self.place}: {reason}") from None
        connection.adapters.register_loader("numeric", _NumberLoader)
        weakref.finalize(self, connection.close)
        self._connection = connection

    def _begin(self, access: str) -> None:
        self._connect()
        patience = max(round(self.options.wait * 1000), 1)
        try:
            self.run(
                f"BEGIN ISOLATION LEVEL REPEATABLE READ {access}; {_SETTINGS} "
                f"SET LOCAL lock_timeout = {patience}; SAVEPOINT question"
            )
        except BaseException:
            self._disconnect()
            raise
        self._access = access

    def _end(self) -> None:
        self._access = None
        if self._connection is not None:
            with suppress(psycopg.Error):
                self._connection.rollback()

    @contextmanager
    def _only_writer(self) -> Iterator[None]:
        """Taken before the snapshot, so that a writer sees all that the one before it stored."""
        self._connect()
        deadline = time.monotonic() + self.options.wait
        while not self.run(f"SELECT pg_try_advisory_lock({_WRITER_LOCK})")[0][0]:
            if time.monotonic() >= deadline:
                raise self._locked("Another sqlkpi is writing to")
            time.sleep(_LOCK_POLL_SECONDS)
        try:
            yield
        finally:
            with suppress(Error):
                self.run(f"SELECT pg_advisory_unlock({_WRITER_LOCK})")

    def _run(self, statement: exp.Expr | str, collect: Callable[[psycopg.Cursor[Row]], T]) -> T:
        sql = statement if isinstance(statement, str) else to_sql(statement, self.dialect)
        if (connection := self._connection) is None:
            raise Error(f"The connection to {self.place} is closed.")

        def cancel() -> None:
            with suppress(psycopg.Error):
                connection.cancel_safe()

        try:
            # Without parameters, psycopg leaves each % alone.
            return interruptibly(lambda: collect(connection.execute(sql.encode())), cancel)
        except psycopg.Error as error:
            has_failed = connection.info.transaction_status is TransactionStatus.INERROR
            if has_failed and self._access == "READ ONLY":
                with suppress(psycopg.Error):
                    connection.execute("ROLLBACK TO question")
            raise self._translated(error, connection.closed) from error

    def _translated(self, error: psycopg.Error, is_lost: bool) -> Error:
        said = error.diag.message_primary or str(error).partition("\n")[0]
        if is_lost:
            return Error(f"The connection to {self.place} was lost: {said}")
        if "during recovery" in said:
            return UsageError(f"{self.place} is a standby. Give --db its primary or a DuckDB file.")
        match error:
            case psycopg.errors.LockNotAvailable():
                return self._locked("Another connection has locked a table in")
            case psycopg.errors.ReadOnlySqlTransaction() | psycopg.errors.InsufficientPrivilege():
                fix = " Use a role that may write, or a DuckDB file as --db."
                is_writing = self._access != "READ ONLY"
                return UsageError(f"{self.place}: {said}.{fix if is_writing else ''}")
            case psycopg.errors.DependentObjectsStillExist():
                users = error.diag.message_detail
                return UsageError(f"PostgreSQL {said}: {users}. Drop that, or use another --name.")
            case psycopg.ProgrammingError() | psycopg.NotSupportedError():
                return UsageError(f"PostgreSQL: {said}.")
            case psycopg.DataError():
                return InputError(f"PostgreSQL: {said}.")
        return Error(f"PostgreSQL: {said}.")

    def _locked(self, what: str) -> LockedError:
        return LockedError(
            f"{what} {self.place}, and had not finished after {self.options.wait:g} s. "
            "Wait longer with --wait SECONDS."
        )


class _NumberLoader(Loader):
    """A sum of integers is `numeric` here, and an integer on the other engines."""

    def load(self, data: Buffer) -> int | Decimal:
        text = bytes(data).decode()
        return int(text) if text.removeprefix("-").isdigit() else Decimal(text)


def _column(described: Any) -> Column:
    known = psycopg.postgres.types.get(described.type_code)
    name = "other" if known is None else known.name if known.oid == described.type_code else "array"
    # Enums, char(n), citext, inet and the like are read as text.
    return Column(described.name, _TYPES.get(name, ColumnType.TEXT), name)
