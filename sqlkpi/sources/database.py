"""A table, view or query in DuckDB: in a file, or behind the user's connection."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlglot import exp

from sqlkpi.engines.base import ListedTable
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import UsageError
from sqlkpi.query import names as sql
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.parse import parse_query
from sqlkpi.sources.base import Relation
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.stamps import stamp
from sqlkpi.sources.tables import by_spelling, only_table
from sqlkpi.sources.typed import TypedColumns
from sqlkpi.spec.column import require_name

_TABLES = """
    SELECT
        schema_name, name, is_view, coalesce(comment, ''), schema_name = 'main',
        sql LIKE '% COLLATE %' OR current_setting('default_collation') <> ''
    FROM (
        SELECT database_name, schema_name, table_name AS name, false AS is_view, comment, sql
        FROM duckdb_tables()
        UNION ALL
        SELECT database_name, schema_name, view_name, true, comment, ''
        FROM duckdb_views() WHERE NOT internal
    )
    WHERE database_name IN (current_database(), 'temp')
    ORDER BY ALL
"""


class DatabaseSource:
    def __init__(self, engine: DuckDBEngine, path: Path | None, options: ReadOptions) -> None:
        if options.table is not None and options.query is not None:
            raise UsageError("Give --table or --query, not both.")
        self.engine = engine
        self.path = path
        self.options = options
        self.table = options.table
        self._query = None if options.query is None else parse_query(options.query, "duckdb")
        self._holds_its_rows = self._has_collation = False

    @property
    def label(self) -> str:
        return f"{self.table or 'a query'} in {self.path.name if self.path else 'DuckDB'}"

    @property
    def identity(self) -> str:
        # Without the path, so that a database that is moved or copied still knows its tables.
        return f"query {to_sql(self._query)}" if self._query else f"table {self.table}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.engine.attached(self.path) if self.path else nullcontext():
            origin = self._query.subquery("query") if self._query else self._find_table()
            self._columns = TypedColumns(self.engine, origin)
            yield

    def version(self) -> Hashable | None:
        # A view or query may read other files or the clock.
        if not self.path or self.engine.is_borrowed or not self._holds_its_rows:
            return None
        log = self.path.with_name(f"{self.path.name}.wal")
        return stamp([self.path, log] if log.exists() else [self.path])

    def names(self) -> Sequence[str]:
        return self._columns.names()

    def relation(self, names: Sequence[str]) -> Relation:
        relation = self._columns.relation(names)
        is_numbered = self._holds_its_rows and "rowid" not in map(str.lower, self.names())
        # What a sample is used for compares text exactly, as a collation would not.
        return relation.sampled("rowid") if is_numbered and not self._has_collation else relation

    def _find_table(self) -> exp.Table:
        listed = {ListedTable(*row[:-1]): row[-1] for row in self.engine.fetch(_TABLES)}
        tables = by_spelling(list(listed))
        if self.table is None:
            self.table = only_table(tables, str(self.path or "The connection"))
        given = self.table if self.table in tables else self.table.removeprefix("main.")
        self.table = require_name(given, tables, "table")
        found = tables[self.table]
        self._holds_its_rows, self._has_collation = not found.is_view, listed[found]
        return sql.table(found.name, None if found.is_visible else found.schema)
