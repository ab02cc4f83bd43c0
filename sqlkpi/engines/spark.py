"""Spark: the user's SparkSession, or a session of our own through Spark Connect."""

import re
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from pyspark.errors import AnalysisException, PySparkException
from pyspark.logger import PySparkLogger
from sqlglot import exp

from sqlkpi.engines.base import EngineOptions, ListedTable, Row
from sqlkpi.engines.remote import BATCH_ROWS, RemoteEngine
from sqlkpi.engines.spark_catalog import SparkCatalog
from sqlkpi.engines.spark_connect import is_unreachable, parse_url
from sqlkpi.engines.waiting import interruptibly
from sqlkpi.errors import Error, InputError, UsageError
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql
from sqlkpi.spec.column import Column, ColumnType

T = TypeVar("T")

_TYPE_NAMES = {
    ColumnType.BOOLEAN: "boolean",
    ColumnType.INTEGER: "byte short integer long",
    ColumnType.DECIMAL: "decimal",
    ColumnType.FLOAT: "float double",
    ColumnType.TEXT: "string char varchar void",
    ColumnType.DATE: "date",
    ColumnType.TIMESTAMP: "timestamp_ntz",
    ColumnType.TIMESTAMPTZ: "timestamp",
    ColumnType.NESTED: "struct array map variant",
}
_TYPES = {name: kind for kind, spelt in _TYPE_NAMES.items() for name in spelt.split()}

# Set for one question, then put back.
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
}
_BAD_DATA = ("Arithmetic", "NumberFormat", "DateTime", "ArrayIndexOutOfBounds")

# PySpark logs each failure with its Java stack. Ours are raised as one message instead.
_is_our_call = ContextVar("is_our_call", default=False)
for _name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_name).addFilter(lambda _: not _is_our_call.get())


class SparkEngine(RemoteEngine):
    dialect = "spark"

    def __init__(self, given: Any, options: EngineOptions) -> None:
        self._address = parse_url(given) if isinstance(given, str) else None
        if self._address is None and not hasattr(given, "sql"):
            raise UsageError(f"A {type(given).__name__} is not a source. Give a SparkSession.")
        place = self._address.place if self._address else "Spark"
        super().__init__(options, place, self._address or given)
        self._session: Any = None if self._address else given
        self._is_reading = False
        self.catalog: SparkCatalog = SparkCatalog(self.call)

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._is_reading:
            yield
            return
        with ExitStack() as stack:
            if self._address is None:
                self._borrow(stack)
            elif self._session is None:
                self._connect()
            self._is_reading = True
            stack.callback(setattr, self, "_is_reading", False)
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.reading(), self.catalog.staging():
            yield

    @contextmanager
    def registered(self, name: str, frame: Any) -> Iterator[None]:
        """A Spark DataFrame as the temporary view `name`."""
        if self.call(lambda spark: spark.catalog.tableExists(name)):
            yield
            return
        self.call(lambda _: frame.createTempView(name))
        try:
            yield
        finally:
            with suppress(Error):
                # Through SQL or the catalog, dropping a view would also uncache the user's frame.
                self.call(lambda spark: spark.range(0).createOrReplaceTempView(name))
                self.call(lambda spark: spark.catalog.dropTempView(name))

    def execute(self, statement: exp.Expr) -> None:
        if isinstance(statement, exp.Insert):
            self.catalog.stage(statement.this.find(exp.Table).name)
        super().execute(statement)

    def tables(self) -> list[ListedTable]:
        return self.catalog.tables()

    def table(self, parts: Sequence[str]) -> exp.Table | None:
        # A session remembers a table's files. The user's session is theirs to refresh.
        return self.catalog.table(parts, refresh=self._address is not None)

    def comparable(self, column: Column, value: exp.Expr) -> exp.Expr:
        if column.sql_type == "float":
            return names.double(value)
        if column.type is ColumnType.TEXT and column.sql_type != "string":
            text = names.cast(value, "TEXT")
            return exp.Collate(this=text, expression=exp.var("UTF8_BINARY"))
        return value

    def call(self, work: Callable[[Any], T]) -> T:
        """`work` gets the session. Its jobs carry a tag, by which Ctrl-C stops them alone."""
        session, tag = self._session, f"sqlkpi-{uuid.uuid4().hex}"
        if session is None:
            raise Error(f"The connection to {self.place} was lost.")

        def tagged() -> T:
            add, remove, _ = _tagging(session)
            _is_our_call.set(True)
            add(tag)
            try:
                return work(session)
            finally:
                remove(tag)

        def cancel() -> None:
            with suppress(Exception):
                _tagging(session)[2](tag)

        try:
            return interruptibly(tagged, cancel)
        except Exception as error:  # py4j, gRPC, Arrow and PySpark share no base class.
            raise self._translated(error) from error

    def _fetch(self, query: exp.Expr) -> list[Row]:
        return _rows(self._arrow(query))

    def _batches(self, query: exp.Query) -> Iterator[Sequence[Row]]:
        return map(_rows, self._arrow(query).to_batches(BATCH_ROWS))

    def _arrow(self, query: exp.Expr) -> Any:
        # Through Arrow, as `collect` shifts timestamps to the client's zone.
        with self.reading():
            sql = self._sql(query)
            return self.call(lambda spark: spark.sql(sql).toArrow())

    def _describe(self, query: exp.Query) -> list[Column]:
        with self.reading():
            sql = self._sql(query)
            return list(map(_column, self.call(lambda spark: spark.sql(sql).schema)))

    def _sql(self, query: exp.Expr) -> str:
        return to_sql(self.catalog.as_staged(query), self.dialect)

    def _borrow(self, stack: ExitStack) -> None:
        earlier: dict[str, str | None] = {}
        stack.callback(self._restore, earlier)
        self.call(lambda spark: _settle(spark, earlier))

    def _restore(self, earlier: dict[str, str | None]) -> None:
        for key, value in earlier.items():
            with suppress(Error):
                self.call(partial(_set, key=key, value=value))

    def _connect(self) -> None:
        assert self._address is not None
        self._session = self._address.open()
        # Left to the session's own destructor, closing would hang while Python shuts down.
        self._closing = weakref.finalize(self, self._address.close, self._session, is_lost=False)
        try:
            self.call(lambda spark: _settle(spark, {}))
        except Error as error:
            self._disconnect()
            raise Error(f"Cannot connect to {self.place}: {_message(error.__cause__)}") from None

    def _disconnect(self, *, is_lost: bool = False) -> None:
        if self._address is not None and self._session is not None:
            self._closing.detach()
            self._address.close(self._session, is_lost=is_lost)
            self._session = None

    def _translated(self, error: Exception) -> Error:
        if isinstance(error, Error):
            return error
        said = _message(error)
        if is_unreachable(error):
            self._disconnect(is_lost=True)
            return Error(f"The connection to {self.place} was lost: {said}")
        if isinstance(error, AnalysisException):
            return UsageError(f"Spark: {said}")
        if isinstance(error, PySparkException) and type(error).__name__.startswith(_BAD_DATA):
            return InputError(f"Spark: {said}")
        return Error(f"Spark: {said}")


def _settle(spark: Any, earlier: dict[str, str | None]) -> None:
    for key, value in _SETTINGS.items():
        if spark.conf.get(key) != value:
            earlier[key] = spark.conf.get(key, None)
            _set(spark, key, value)


def _set(spark: Any, key: str, value: str | None) -> None:
    if value is None:
        spark.conf.unset(key)
    else:
        spark.conf.set(key, value)


def _tagging(session: Any) -> tuple[Callable[[str], object], ...]:
    if type(session).__module__.startswith("pyspark.sql.connect"):
        return session.addTag, session.removeTag, session.interruptTag
    # A classic session's own `interruptTag` knows only the tags of the thread that calls it.
    context = session.sparkContext
    return context.addJobTag, context.removeJobTag, context.cancelJobsWithTag


def _rows(table: Any) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _column(field: Any) -> Column:
    kind = field.dataType
    members = tuple(map(_column, kind)) if kind.typeName() == "struct" else ()
    found = _TYPES.get(kind.typeName(), ColumnType.OTHER)
    return Column(field.name, found, kind.simpleString(), members)


def _message(error: BaseException | None) -> str:
    """Spark's first sentence or two, without its plan and its Java stack."""
    text = str(getattr(error, "java_exception", None) or error).strip()
    if details := re.search(r'details = "(.+)"', text):
        return details[1]
    return text.partition("\n")[0].partition(" SQLSTATE")[0][:600]
