"""Which files a table holds, and where their rows are.

The user's table gets no column of ours. Rows keep their order, so a file's rows are a range of
positions, and a fingerprint of both ends proves that the range is still theirs.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import Error, InputError
from sqlkpi.query import names as sql
from sqlkpi.store.database import Database

_LEDGER = "_sqlkpi_files"
_CREATE_LEDGER = f"""
    CREATE TABLE IF NOT EXISTS {_LEDGER} (
        table_name VARCHAR, path VARCHAR, part VARCHAR, digest VARCHAR, first_row BIGINT,
        row_count BIGINT, column_types VARCHAR, fingerprint VARCHAR, loaded_at TIMESTAMPTZ
    )
"""
_END_ROWS = 256


@dataclass(frozen=True)
class LoadedFile:
    path: str
    part: str
    digest: str
    first_row: int
    row_count: int
    column_types: str
    """JSON: the table's columns and their types at the time."""
    fingerprint: str


class LoadedFiles:
    def __init__(self, database: Database, engine: DuckDBEngine, table: str) -> None:
        self._database, self._engine, self._table = database, engine, sql.table(table)
        self._key = table.lower()

    def files(self) -> tuple[LoadedFile, ...]:
        if self._database.find(_LEDGER) is None:
            return ()
        columns = [sql.own(field.name) for field in fields(LoadedFile)]
        query = exp.select(*columns).from_(sql.own_table(_LEDGER)).where(self._entries())
        return tuple(LoadedFile(*row) for row in sorted(self._engine.fetch(query)))

    def prepare(self, *, afresh: bool) -> None:
        self._engine.execute(_CREATE_LEDGER)
        if afresh:
            self._engine.execute(exp.delete(sql.own_table(_LEDGER), self._entries()))

    def record(
        self, path: str, part: str, digest: str, rows: range, types: Mapping[str, str]
    ) -> None:
        fingerprint = self._fingerprint(rows, types)
        file = LoadedFile(path, part, digest, rows.start, len(rows), json.dumps(types), fingerprint)
        entry = exp.select(*map(sql.literal, (self._key, *astuple(file))), exp.CurrentTimestamp())
        self._engine.execute(exp.insert(entry, sql.own_table(_LEDGER)))

    def move(self, file: LoadedFile, path: str) -> None:
        self._set("path", sql.literal(path), self._entry(file))

    def remove(self, file: LoadedFile) -> None:
        """Deletes the file's rows. Later files move up, so remove the last first."""
        rows = range(file.first_row, file.first_row + file.row_count)
        columns = self._engine.describe(exp.select("*").from_(self._table.copy()))
        can_address = all(column.name.lower() != "rowid" for column in columns)
        if not can_address or not self._still_holds(file, rows):
            reason = "was edited since" if can_address else "has a column named rowid"
            raise InputError(
                f"The rows that came from {file.path} cannot be told from the others, as the "
                f"table {reason}. Load all the files again with --replace, or delete those rows "
                "yourself and use --on-change add."
            )
        rowid, first_row = sql.own("rowid"), sql.own("first_row")
        theirs = _sliced(exp.select(rowid).from_(self._table.copy()).order_by(rowid), rows)
        self._engine.execute(exp.delete(self._table.copy(), rowid.isin(query=theirs)))
        self._engine.execute(exp.delete(sql.own_table(_LEDGER), self._entry(file)))
        self._set("first_row", first_row - len(rows), self._entries().and_(first_row >= rows.stop))

    def _set(self, name: str, value: exp.Expr, where: exp.Expr) -> None:
        self._engine.execute(exp.update(sql.own_table(_LEDGER), {name: value}, where))

    def _entry(self, file: LoadedFile) -> exp.Expr:
        return self._entries(digest=file.digest, part=file.part)

    def _entries(self, **values: str) -> exp.Condition:
        wanted = {"table_name": self._key, **values}
        return exp.and_(*(sql.own(name).eq(sql.literal(value)) for name, value in wanted.items()))

    def _still_holds(self, file: LoadedFile, rows: range) -> bool:
        try:
            return self._fingerprint(rows, json.loads(file.column_types)) == file.fingerprint
        except Error:
            return False

    def _fingerprint(self, rows: range, types: Mapping[str, str]) -> str:
        # Through the types of the time, as a column may have been widened since.
        cells = [sql.cast(sql.cast(sql.column(n), kind), "VARCHAR") for n, kind in types.items()]
        query = exp.select(*cells, copy=False).from_(self._table.copy(), copy=False)
        found = [
            self._engine.fetch(_sliced(query, end)) if end else []
            for end in (rows[:_END_ROWS], rows[_END_ROWS:][-_END_ROWS:])
        ]
        return hashlib.sha256(json.dumps(found).encode()).hexdigest()


def _sliced(query: exp.Select, rows: range) -> exp.Select:
    return query.limit(len(rows)).offset(rows.start, copy=False)
