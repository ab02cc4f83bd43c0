"""Where `publish` writes, and whether a view there can reach the source."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.engines.servers import connect, is_server
from sqlkpi.sources.base import Relation, Source
from sqlkpi.sources.database import DatabaseSource
from sqlkpi.sources.files.source import FileSource
from sqlkpi.sources.server import ServerSource
from sqlkpi.spec.model import TreeModel
from sqlkpi.store.database import Database, default_db, reading, writing
from sqlkpi.store.models import find_model

_OWN_FILE = "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
_TEMPORARY = "SELECT lower(table_name) FROM information_schema.tables WHERE table_catalog = 'temp'"


def chosen_db(source: Source, db: object) -> object:
    """`db`, or else the DuckDB file or connection that holds the source."""
    if isinstance(db, str | os.PathLike) and not is_server(db):
        return Path(db).expanduser()
    if db is None and isinstance(source, DatabaseSource):
        return default_db(source) or source.engine.connection
    return db


def can_view(source: Source, db: object, relation: Relation) -> bool:
    """Whether any client of `db` can run the relation. Call it while the source is being read."""
    if relation.unshareable:
        return False
    if is_server(db):
        if not isinstance(source, ServerSource):
            return False
        with closing(connect(db, source.engine.options)) as server:
            return server.place == source.engine.place
    if not isinstance(source, DatabaseSource):
        return isinstance(source, FileSource)
    temporary = {name for (name,) in source.engine.fetch(_TEMPORARY)}
    if any(table.name.lower() in temporary for table in relation.query.find_all(exp.Table)):
        return False
    if source.path is None and db is source.engine.connection:
        return True
    return is_same_file(file_of(source), file_behind(db))


def file_of(source: Source) -> object:
    """The DuckDB file that holds the source, or None."""
    if not isinstance(source, DatabaseSource):
        return None
    return source.path or file_behind(source.engine.connection)


def file_behind(db: Any) -> object:
    if not is_connection(db):
        return db
    [(path,)] = DuckDBEngine(connection=db).fetch(_OWN_FILE)
    return Path(path) if path else None


def is_same_file(one: object, other: object) -> bool:
    if not isinstance(one, Path) or not isinstance(other, Path):
        return False
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def stored_model(source: Source, db: object, name: str) -> TreeModel | None:
    if db is None or (isinstance(db, Path) and not db.exists()):
        return None
    with reading(db, _engine_for(source, db)) as database:
        return find_model(database, name)


@contextmanager
def writing_to(source: Source, db: object) -> Iterator[Database]:
    with writing(db, _engine_for(source, db)) as database:
        yield database


def _engine_for(source: Source, db: Any) -> Engine:
    return DuckDBEngine(connection=db) if is_connection(db) else source.engine
