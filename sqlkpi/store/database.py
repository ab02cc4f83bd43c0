"""A database that sqlkpi stores things in: its format version, and what in it is sqlkpi's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.errors import InputError, UsageError
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql
from sqlkpi.sources.base import Source
from sqlkpi.sources.database import OWN_MARK

FORMAT_VERSION = 1
_FORMAT_TABLE = "_sqlkpi_format"


@dataclass(frozen=True)
class StoredObject:
    name: str
    is_view: bool
    comment: str

    @property
    def is_own(self) -> bool:
        """By its comment, which goes when a user replaces it with one of their own."""
        return self.comment.endswith(OWN_MARK)


class Database:
    """Unqualified names mean its tables while it is open."""

    def __init__(self, engine: DuckDBEngine, label: str) -> None:
        self.engine, self.label = engine, label

    def find(self, name: str) -> StoredObject | None:
        found = self.engine.fetch(
            "SELECT table_name, table_type = 'VIEW', coalesce(table_comment, '') "
            "FROM information_schema.tables "
            "WHERE table_catalog = current_database() AND table_schema = current_schema() "
            f"AND lower(table_name) = lower({to_sql(names.literal(name))})"
        )
        return StoredObject(*found[0]) if found else None

    def put(self, name: str, query: exp.Query, comment: str, *, view: bool = False) -> None:
        """Create or replace a table or view of sqlkpi's own. The user's are refused."""
        self.drop(name)
        kind = "VIEW" if view else "TABLE"
        self.engine.execute(exp.Create(this=names.table(name), kind=kind, expression=query.copy()))
        marked = names.literal(f"{comment} {OWN_MARK}")
        self.engine.execute(exp.Comment(this=names.table(name), kind=kind, expression=marked))

    def drop(self, name: str) -> None:
        if (found := self.find(name)) is None:
            return
        kind = "VIEW" if found.is_view else "TABLE"
        if not found.is_own:
            raise UsageError(
                f"{self.label} has a {kind.lower()} {found.name} that sqlkpi did not derive, "
                "so it is left alone. Choose another name."
            )
        self.engine.execute(f"DROP {kind} {to_sql(names.table(found.name))}")

    def check_format(self, *, record: bool) -> None:
        if self.find(_FORMAT_TABLE) is None:
            if record:
                self.engine.execute(
                    f"CREATE TABLE {_FORMAT_TABLE} AS SELECT {FORMAT_VERSION} AS version"
                )
            return
        [(version,)] = self.engine.fetch(f"SELECT max(version) FROM {_FORMAT_TABLE}")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.label} has format version {version}, and this sqlkpi knows up to "
                f"{FORMAT_VERSION}. Upgrade sqlkpi."
            )


@contextmanager
def writing(db: object, engine: DuckDBEngine) -> Iterator[Database]:
    """One transaction on `db`: a DuckDB file, made if need be, or the engine's own connection.

    Enter it before the source's `reading()`, so that a source in the same file shares it. A source
    in another file is attached for reading first: a transaction cannot detach what it has read.
    """
    with _opened(db, engine, write=True) as database, engine.transaction():
        database.check_format(record=True)
        yield database


@contextmanager
def reading(db: object, engine: DuckDBEngine) -> Iterator[Database]:
    with _opened(db, engine, write=False) as database:
        database.check_format(record=False)
        yield database


def default_db(source: Source) -> Path | None:
    """Where things are stored without `--db`: only a DuckDB file that is the source itself."""
    path = getattr(source, "path", None) if hasattr(source, "table") else None
    return path if isinstance(path, Path) else None


@contextmanager
def _opened(db: object, engine: DuckDBEngine, *, write: bool) -> Iterator[Database]:
    if is_connection(db):
        with nullcontext():
            yield Database(engine, "the connection")
        return
    if not isinstance(db, str | os.PathLike):
        raise UsageError("--db takes the path of a DuckDB file.")
    if not write and not Path(db).exists():
        raise InputError(f"There is no database {db}.")
    with engine.attached(Path(db), write=write):
        yield Database(engine, str(db))
