"""A database that sqlkpi stores things in: its format version, and what in it is sqlkpi's."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from sqlglot import exp

from sqlkpi.engines.base import OWN_MARK, Catalog, Engine, EngineOptions, StoredObject
from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.engines.duckdb_catalog import DuckDBCatalog
from sqlkpi.engines.remote import RemoteEngine, stored_tables
from sqlkpi.engines.servers import connect, is_server
from sqlkpi.engines.transfer import received
from sqlkpi.errors import InputError, UsageError
from sqlkpi.query import names
from sqlkpi.query.rewriting import is_native
from sqlkpi.sources.base import Source
from sqlkpi.sources.database import DatabaseSource

FORMAT_VERSION = 1
_FORMAT_TABLE = "_sqlkpi_format"


class Database:
    """Unqualified names mean its tables while it is open."""

    def __init__(
        self, engine: DuckDBEngine | RemoteEngine, label: str, source_engine: Engine | None = None
    ) -> None:
        self.engine, self.label = engine, label
        self._source_engine = source_engine or engine
        self._catalog: Catalog = (
            DuckDBCatalog(engine) if isinstance(engine, DuckDBEngine) else engine.catalog
        )

    @property
    def sees_source(self) -> bool:
        """Whether a query over the source runs here, as a view over it must."""
        here, there = self.engine, self._source_engine
        if isinstance(here, RemoteEngine) and isinstance(there, RemoteEngine):
            return here.place == there.place
        return here is there

    def find(self, name: str) -> StoredObject | None:
        return self._catalog.find(name)

    def put(self, name: str, query: exp.Query, comment: str, *, view: bool = False) -> None:
        """Create or replace a table or view of sqlkpi's own. The user's are refused.

        A table in a DuckDB file may be made from a query over a server: its rows are copied.
        """
        earlier, there = self._find_own(name), self._source_engine
        new = StoredObject(name, view, f"{comment} {OWN_MARK}")
        if self.sees_source or not self._reads_source(query):
            sent = there.for_server(query) if isinstance(there, RemoteEngine) else query
            self._catalog.put(new, sent, earlier)
        elif isinstance(there, RemoteEngine) and isinstance(self.engine, DuckDBEngine) and not view:
            with received(self.engine, there.describe(query), there.batches(query)) as rows:
                self._catalog.put(new, rows, earlier)
        else:
            raise UsageError(
                f"{name} is made from the source's rows, which {self.label} cannot read. "
                "Give --db the database that holds them, or write a file with -o."
            )

    def drop(self, name: str) -> None:
        if (found := self._find_own(name)) is not None:
            self._catalog.drop(found)

    def check_format(self, *, record: bool) -> None:
        if self.find(_FORMAT_TABLE) is None:
            if record:
                current = exp.select(names.as_own(names.literal(FORMAT_VERSION), "version"))
                self.put(_FORMAT_TABLE, current, "The format of what sqlkpi stores here.")
            return
        newest = exp.select(exp.Max(this=names.own("version"))).from_(names.table(_FORMAT_TABLE))
        [(version,)] = self.engine.fetch(newest)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.label} has format version {version}, and this sqlkpi knows up to "
                f"{FORMAT_VERSION}. Upgrade sqlkpi."
            )

    def _find_own(self, name: str) -> StoredObject | None:
        if (found := self.find(name)) is not None and not found.is_own:
            raise UsageError(
                f"{self.label} has a {found.kind.lower()} {found.name} that sqlkpi did not derive, "
                "so it is left alone. Choose another name."
            )
        return found

    def _reads_source(self, query: exp.Query) -> bool:
        if isinstance(self._source_engine, RemoteEngine):
            return any(map(is_native, query.walk()))
        # A table of the same name on the server would be read in its place.
        return bool(stored_tables(query))


@contextmanager
def writing(db: object, engine: Engine) -> Iterator[Database]:
    """One transaction on `db`: a DuckDB file, made if need be, a connection, or a server.

    `engine` is the source's. Enter this before the source's `reading()`, so that a source in the
    same database shares it. A source in another file is attached for reading first: a transaction
    cannot detach what it has read.
    """
    with _opened(db, engine, write=True) as database, database.engine.transaction():
        database.check_format(record=True)
        yield database


@contextmanager
def reading(db: object, engine: Engine) -> Iterator[Database]:
    with _opened(db, engine, write=False) as database:
        database.check_format(record=False)
        yield database


def default_db(source: Source) -> Path | None:
    """Where things are stored without `--db`: only a DuckDB file that is the source itself."""
    return source.path if isinstance(source, DatabaseSource) else None


@contextmanager
def _opened(db: object, engine: Engine, *, write: bool) -> Iterator[Database]:
    options: EngineOptions = getattr(engine, "options", EngineOptions())
    if is_server(db):
        with closing(connect(db, options)) as given:
            is_same = isinstance(engine, RemoteEngine) and engine.login == given.login
            server = engine if is_same and isinstance(engine, RemoteEngine) else given
            with nullcontext() if write else server.reading():
                yield Database(server, server.place, engine)
    elif is_connection(db):
        connection: object = db
        local = engine if isinstance(engine, DuckDBEngine) else DuckDBEngine(options, connection)  # type: ignore[arg-type]
        yield Database(local, "the connection", engine)
    elif not isinstance(db, str | os.PathLike):
        raise UsageError("--db takes the path of a DuckDB file, or a server's URL.")
    elif not write and not Path(db).exists():
        raise InputError(f"There is no database {db}.")
    else:
        borrowed = nullcontext(engine) if isinstance(engine, DuckDBEngine) else None
        with (
            borrowed or closing(DuckDBEngine(options)) as local,
            local.attached(Path(db), write=write),
        ):
            yield Database(local, str(db), engine)
