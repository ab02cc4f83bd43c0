"""Puts files into a table, in one transaction, and never the same content twice."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from sqlglot import exp

from sqlkpi.errors import Error, InputError, UsageError
from sqlkpi.query import names as sql
from sqlkpi.query.parse import split_list
from sqlkpi.results.loaded import FileOutcome, Loaded
from sqlkpi.sources.files.content import content_digest, part_of
from sqlkpi.sources.files.file_set import EmptyError
from sqlkpi.sources.files.parquet import ParquetTable
from sqlkpi.sources.files.source import FileSource, open_table
from sqlkpi.sources.files.text_table import TextTable
from sqlkpi.sources.stamps import stamp
from sqlkpi.sources.text.columns import Readings
from sqlkpi.spec.column import Column, ColumnType, require_name
from sqlkpi.store.database import Database, reading, writing
from sqlkpi.store.load_columns import Slot, converted, merge, shape_table, stored_slots
from sqlkpi.store.load_ledger import LoadedFile, LoadedFiles
from sqlkpi.store.load_plan import LoadRequest, Plan, known_as, plan_load


@dataclass(frozen=True)
class _Stored:
    """What the load adds to. Nothing, when it starts the table afresh."""

    slots: tuple[Slot, ...] = ()
    files: tuple[LoadedFile, ...] = ()
    rows: int = 0


@dataclass(frozen=True)
class _Batch:
    path: Path
    rows: exp.Select
    slots: Sequence[Slot]


class _OvertakenError(Exception):
    """Another process wrote to the table between the plan and the transaction."""


def load_files(source: FileSource, db: object, request: LoadRequest) -> Loaded:
    with source.reading(), _digests(source.paths) as digest_of:
        while True:
            try:
                return _Load(source, db, request, digest_of).run()
            except _OvertakenError:
                continue


@contextmanager
def _digests(paths: Sequence[Path]) -> Iterator[Callable[[Path], str]]:
    cancelled, pool = Event(), ThreadPoolExecutor(min(4, os.cpu_count() or 1))
    futures = {path: pool.submit(content_digest, path, cancelled) for path in paths}
    try:
        yield lambda path: futures[path].result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


class _Load:
    """Files are checked before the database is opened for writing, so others wait less."""

    def __init__(
        self, source: FileSource, db: object, request: LoadRequest, digest_of: Callable[[Path], str]
    ) -> None:
        self._source, self._db, self._request, self._digest_of = source, db, request, digest_of
        self._engine, self._part = source.engine, part_of(source.options)
        self._stored, self._plan = _Stored(), Plan()

    def run(self) -> Loaded:
        if not isinstance(self._db, str | os.PathLike) or Path(self._db).exists():
            with reading(self._db, self._engine) as database:
                self._stored = self._look(database)
        loaded = [file for file in self._stored.files if file.part == self._part]
        self._plan = plan_load(self._source.paths, self._digest_of, loaded, self._request.on_change)
        if not self._plan.new:
            return self._outcome({}, self._stored.rows, [])
        paths, options = self._plan.new, self._source.options
        # A night on which every postcode happens to look like a number changes nothing.
        text = [
            slot.column.name
            for slot in self._stored.slots
            if slot.column.type is ColumnType.TEXT and not slot.is_empty
        ]
        options = replace(options, text=(*options.text, *text))
        try:
            table = open_table(self._engine, paths, paths, options)
        except EmptyError as error:
            # One night without rows must not fail every later run over the same folder.
            if not self._stored.slots or self._plan.outdated:
                raise
            return self._outcome({}, self._stored.rows, [str(error)])
        for name in split_list(self._source.options.text, table.names()):
            require_name(name, [*table.names(), *(slot.column.name for slot in self._stored.slots)])
        if isinstance(table, ParquetTable):
            return self._write([self._parquet_batch(table, path) for path in paths], [])
        return table.converting(table.names, lambda readings: self._write_text(table, readings))

    def _look(self, database: Database) -> _Stored:
        request = self._request
        found = database.find(request.table)
        if found is None:
            return _Stored()
        where = f"{found.name} in {database.label}"
        if found.is_view or found.is_own:
            kind = "a view" if found.is_view else "a table that sqlkpi derives"
            raise UsageError(f"{where} is {kind}. Choose another name with --table.")
        if request.replace:
            return _Stored()
        if not request.append:
            raise UsageError(
                f"The table {where} exists. Add to it with --append, or start again with --replace."
            )
        files = LoadedFiles(database, self._engine, request.table).files()
        return _Stored(stored_slots(self._engine, request.table), files, self._count())

    def _count(self) -> int:
        counting = exp.select(exp.Count(this=exp.Star())).from_(sql.table(self._request.table))
        return int(self._engine.fetch(counting)[0][0])

    def _parquet_batch(self, table: ParquetTable, path: Path) -> _Batch:
        relation = table.file_relation(path)
        return _Batch(path, relation.query, [Slot(c, str(path)) for c in relation.columns.values()])

    def _write_text(self, table: TextTable, readings: Readings) -> Loaded:
        for message in table.problems(readings).values():
            raise InputError(message)
        batches = [
            _Batch(
                file.path,
                table.typed_rows(readings, file),
                [Slot(r.column(name), str(file.path), r.is_empty) for name, r in readings.items()],
            )
            for file in table.files.all
        ]
        notes = [note for each in readings.values() for note in each.notes]
        return self._write(batches, [*table.files.notes, *notes])

    def _write(self, batches: Sequence[_Batch], notes: list[str]) -> Loaded:
        stored, name = self._stored, self._request.table
        incoming = (slot for batch in batches for slot in batch.slots)
        columns = merge(stored.slots, incoming)
        added: dict[Path, range] = {}
        with writing(self._db, self._engine) as database:
            if self._look(database) != stored:
                raise _OvertakenError
            ledger = LoadedFiles(database, self._engine, name)
            ledger.prepare(afresh=not stored.slots)
            # DuckDB cannot commit a transaction that alters a table after deleting from it.
            shape_table(self._engine, name, stored.slots, columns)
            for file, path in self._plan.renamed:
                ledger.move(file, known_as(path))
            for file in sorted(self._plan.outdated, key=lambda each: -each.first_row):
                ledger.remove(file)
            rows = stored.rows - sum(file.row_count for file in self._plan.outdated)
            types = {column.name: column.sql_type for column in columns}
            for batch in batches:
                added[batch.path] = range(rows, rows := rows + self._insert(batch, columns))
                digest = self._digest_of(batch.path)
                ledger.record(known_as(batch.path), self._part, digest, added[batch.path], types)
            if stamp(self._source.paths) != self._source.version():
                raise Error(
                    f"{self._source.label} changed while it was read. Nothing was written. "
                    "Load it again once it is complete."
                )
        changes = _changes(stored.slots, columns, batches)
        return self._outcome(added, rows, [*notes, *changes])

    def _insert(self, batch: _Batch, columns: Sequence[Column]) -> int:
        targets = {column.name.casefold(): column for column in columns}
        values = [
            sql.named(converted(sql.column(slot.column.name), slot, column), column.name)
            for slot in batch.slots
            for column in [targets[slot.column.name.casefold()]]
        ]
        rows = exp.select(*values, copy=False).from_(batch.rows.subquery(), copy=False)
        insert = exp.Insert(this=sql.table(self._request.table), expression=rows, by_name=True)
        return int(self._engine.fetch(insert)[0][0])

    def _outcome(self, added: dict[Path, range], rows: int, notes: list[str]) -> Loaded:
        new, replaced = set(self._plan.new), {file.path for file in self._plan.outdated}

        def action(path: Path) -> str:
            if path not in new:
                return "skipped"
            return "replaced" if known_as(path) in replaced else "loaded"

        files = [FileOutcome(str(p), action(p), len(added.get(p, ()))) for p in self._source.paths]
        return Loaded(
            self._request.table,
            tuple(files),
            rows_added=sum(file.rows for file in files),
            rows_removed=sum(file.row_count for file in self._plan.outdated),
            rows=rows,
            notes=tuple(notes),
        )


def _changes(
    stored: Sequence[Slot], columns: Sequence[Column], batches: Sequence[_Batch]
) -> Iterator[str]:
    given = {slot.column.name.casefold() for batch in batches for slot in batch.slots}
    for slot, column in zip(stored, columns, strict=False):
        if slot.column.sql_type != column.sql_type:
            was = slot.column.sql_type
            yield f"The column {column.name!r} was {was} and is now {column.sql_type}."
        if column.name.casefold() not in given:
            yield f"The new rows have no column {column.name!r}: it is missing in them."
    for column in columns[len(stored) :] if stored else ():
        yield f"The column {column.name!r} is new: it is missing in the earlier rows."
