"""Finding and replacing tables and views in DuckDB."""

from sqlglot import exp

from sqlkpi.engines.base import StoredObject
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql


class DuckDBCatalog:
    def __init__(self, engine: DuckDBEngine) -> None:
        self._engine = engine

    def find(self, name: str) -> StoredObject | None:
        found = self._engine.fetch(
            "SELECT table_name, table_type = 'VIEW', coalesce(table_comment, '') "
            "FROM information_schema.tables "
            "WHERE table_catalog = current_database() AND table_schema = current_schema() "
            f"AND lower(table_name) = lower({to_sql(names.literal(name))})"
        )
        return StoredObject(*found[0]) if found else None

    def put(self, new: StoredObject, query: exp.Query, earlier: StoredObject | None) -> None:
        if earlier is not None:
            self.drop(earlier)
        table, comment = names.table(new.name), names.literal(new.comment)
        self._engine.execute(exp.Create(this=table, kind=new.kind, expression=query.copy()))
        self._engine.execute(exp.Comment(this=table.copy(), kind=new.kind, expression=comment))

    def drop(self, found: StoredObject) -> None:
        self._engine.execute(f"DROP {found.kind} {to_sql(names.table(found.name))}")
