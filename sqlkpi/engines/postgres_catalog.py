"""Finding and replacing tables and views in PostgreSQL."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from sqlkpi.engines.base import ListedTable, Row, StoredObject
from sqlkpi.errors import UsageError
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql

_LONGEST_NAME = 63
_RELATIONS = "pg_class AS c JOIN pg_namespace AS s ON s.oid = c.relnamespace"
_ABOUT = "c.relname, c.relkind = 'v', coalesce(obj_description(c.oid, 'pg_class'), '')"
_IS_READABLE = "c.relkind IN ('r', 'p', 'v', 'm', 'f')"


class PostgresCatalog:
    def __init__(self, run: Callable[[exp.Expr | str], list[Row]]) -> None:
        self._run = run

    def tables(self) -> list[ListedTable]:
        found = self._run(
            f"SELECT s.nspname, {_ABOUT}, pg_table_is_visible(c.oid) FROM {_RELATIONS} "
            f"WHERE {_IS_READABLE} AND NOT c.relispartition "
            "AND s.nspname !~ '^(pg_|information_schema$)' ORDER BY 1, 2"
        )
        return [ListedTable(*row) for row in found]

    def table(self, parts: Sequence[str]) -> exp.Table | None:
        spelt = ".".join(_sql(names.identifier(part)) for part in parts[-2:])
        found = self._run(
            f"SELECT c.relname, s.nspname FROM {_RELATIONS} "
            f"WHERE {_IS_READABLE} AND c.oid = to_regclass({_text(spelt)})"
        )
        return names.table(*found[0]) if found and len(parts) <= 2 else None

    def find(self, name: str) -> StoredObject | None:
        found = self._run(
            f"SELECT {_ABOUT} FROM {_RELATIONS} WHERE s.nspname = current_schema() "
            f"AND lower(c.relname) = lower({_text(name)}) ORDER BY c.relname <> {_text(name)}"
        )
        return StoredObject(*found[0]) if found else None

    def put(self, new: StoredObject, query: exp.Query, earlier: StoredObject | None) -> None:
        if len(new.name.encode()) > _LONGEST_NAME:
            raise UsageError(
                f"PostgreSQL would cut the name {new.name} at {_LONGEST_NAME} bytes. "
                "Choose a shorter one."
            )
        table, select = _sql(names.table(new.name)), _sql(query)
        # In place where the columns allow: that keeps grants, indexes and the user's own views,
        # and whoever is reading the table sees the earlier rows until the commit.
        if earlier is not None and self._fits(new, select, earlier):
            if new.is_view:
                self._run(f"CREATE OR REPLACE VIEW {table} AS {select}")
            else:
                self._run(f"DELETE FROM {table}; INSERT INTO {table} {select}")
        else:
            if earlier is not None:
                self.drop(earlier)
            self._run(f"CREATE {new.kind} {table} AS {select}")
        self._run(f"COMMENT ON {new.kind} {table} IS {_text(new.comment)}")

    def drop(self, found: StoredObject) -> None:
        self._run(f"DROP {found.kind} {_sql(names.table(found.name))}")

    def _fits(self, new: StoredObject, select: str, earlier: StoredObject) -> bool:
        if (new.name, new.kind) != (earlier.name, earlier.kind):
            return False
        self._run(f"CREATE VIEW _sqlkpi_shape AS {select}")
        fits = self._shape("_sqlkpi_shape") == self._shape(earlier.name)
        self._run("DROP VIEW _sqlkpi_shape")
        return fits

    def _shape(self, name: str) -> list[Row]:
        return self._run(
            "SELECT attname, atttypid, atttypmod, attcollation FROM pg_attribute "
            f"WHERE attrelid = {_text(_sql(names.table(name)))}::regclass "
            "AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        )


def _sql(node: exp.Expr) -> str:
    return to_sql(node, "postgres")


def _text(value: str) -> str:
    return _sql(names.literal(value))
