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
from sqlkpi.query.dialects import to_sql
from sqlkpi.store.database import Database

_LEDGER = "_sqlkpi_files"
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


class Ledger:
    def __init__(self, database: Database, engine: DuckDBEngine, table: str) -> None:
        self._database, self._engine, self._table = database, engine, sql.table(table)
        self._key = to_sql(sql.literal(table.lower()))

    def files(self) -> tuple[LoadedFile, ...]:
        if self._database.find(_LEDGER) is None:
            return ()
        columns = ", ".join(field.name for field in fields(LoadedFile))
        rows = self._engine.fetch(
            f"SELECT {columns} FROM {_LEDGER} WHERE table_name = {self._key} ORDER BY ALL"
        )
        return tuple(LoadedFile(*row) for row in rows)

    def prepare(self, *, afresh: bool) -> None:
        self._engine.execute(
            f"CREATE TABLE IF NOT EXISTS {_LEDGER} (table_name VARCHAR, path VARCHAR, "
            "part VARCHAR, digest VARCHAR, first_row BIGINT, row_count BIGINT, "
            "column_types VARCHAR, fingerprint VARCHAR, loaded_at TIMESTAMPTZ)"
        )
        if afresh:
            self._engine.execute(f"DELETE FROM {_LEDGER} WHERE table_name = {self._key}")

    def record(
        self, path: str, part: str, digest: str, rows: range, types: Mapping[str, str]
    ) -> None:
        fingerprint = self._fingerprint(rows, types)
        file = LoadedFile(path, part, digest, rows.start, len(rows), json.dumps(types), fingerprint)
        values = ", ".join(to_sql(sql.literal(value)) for value in astuple(file))
        self._engine.execute(f"INSERT INTO {_LEDGER} VALUES ({self._key}, {values}, now())")

    def move(self, file: LoadedFile, path: str) -> None:
        self._engine.execute(
            f"UPDATE {_LEDGER} SET path = {to_sql(sql.literal(path))} WHERE {self._entry(file)}"
        )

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
        table = to_sql(self._table)
        self._engine.execute(
            f"DELETE FROM {table} WHERE rowid IN "
            f"(SELECT rowid FROM {table} ORDER BY rowid LIMIT {len(rows)} OFFSET {rows.start})"
        )
        self._engine.execute(f"DELETE FROM {_LEDGER} WHERE {self._entry(file)}")
        self._engine.execute(
            f"UPDATE {_LEDGER} SET first_row = first_row - {len(rows)} "
            f"WHERE table_name = {self._key} AND first_row >= {rows.stop}"
        )

    def _entry(self, file: LoadedFile) -> str:
        digest, part = (to_sql(sql.literal(text)) for text in (file.digest, file.part))
        return f"table_name = {self._key} AND digest = {digest} AND part = {part}"

    def _still_holds(self, file: LoadedFile, rows: range) -> bool:
        try:
            return self._fingerprint(rows, json.loads(file.column_types)) == file.fingerprint
        except Error:
            return False

    def _fingerprint(self, rows: range, types: Mapping[str, str]) -> str:
        # Through the types of the time, as a column may have been widened since.
        cells = [sql.cast(sql.cast(sql.column(n), kind), "VARCHAR") for n, kind in types.items()]
        query = to_sql(exp.select(*cells, copy=False).from_(self._table.copy(), copy=False))
        found = [
            self._engine.fetch(f"{query} LIMIT {len(end)} OFFSET {end.start}") if end else []
            for end in (rows[:_END_ROWS], rows[_END_ROWS:][-_END_ROWS:])
        ]
        return hashlib.sha256(json.dumps(found).encode()).hexdigest()
