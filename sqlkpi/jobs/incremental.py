"""Files as a source that scans each file once, and answers later runs from its stored cells."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sqlglot import exp

from sqlkpi import __version__
from sqlkpi.engines.duckdb_errors import BadRowsError
from sqlkpi.errors import Error, InputError
from sqlkpi.jobs.config import Config
from sqlkpi.jobs.in_play import InPlay, columns_in_play
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.query.parse import split_list
from sqlkpi.sources.base import COPIES, Relation
from sqlkpi.sources.files.by_file import ByFile, ParquetByFile, TextByFile
from sqlkpi.sources.files.finding import Format, format_of
from sqlkpi.sources.files.grouping import Clock, cells_of
from sqlkpi.sources.files.parquet import ParquetTable
from sqlkpi.sources.files.scan import Scan
from sqlkpi.sources.files.source import FileSource, open_table
from sqlkpi.sources.files.specimens import Specimen
from sqlkpi.sources.text.columns import lookalike_notes
from sqlkpi.spec.column import ColumnType, require_name
from sqlkpi.store.file_cells import FILE, FileCells, ScannedFile, identify

T = TypeVar("T")

# Enough to give every core a file, and few enough to plan quickly.
_FILES_AT_ONCE = 16
_HAS_CLOCK = (ColumnType.TEXT, ColumnType.TIMESTAMP, ColumnType.TIMESTAMPTZ)


class RememberedFiles(FileSource):
    """Call `catch_up` inside `reading`, and ask every question before that ends."""

    files: Mapping[Path, ScannedFile]
    scanned: Sequence[Path]
    """The files that `catch_up` had to scan."""

    def catch_up(self, store: FileCells, config: Config) -> None:
        earlier, reading = store.files(), fingerprint(__version__, self.options)
        earlier = {path: file for path, file in earlier.items() if file.reading == reading}
        found = {path: identify(path, earlier.get(path)) for path in self.paths}
        self._by_file = self._open({path: file.look for path, file in found.items()})
        self._table = self._by_file.table
        self._play = columns_in_play(config, self.names())
        held = self._by_file.held(self._play.names)
        self._clock = None
        if (name := self._play.clock) and held[name].type in _HAS_CLOCK:
            self._clock = Clock(name, held[name].type, config.timezone)
        recipe = fingerprint(list(held.values()), self._clock)
        files = {
            path: file
            for path in self._by_file.paths
            if (file := found[path]).recipe == recipe and file.look == self._by_file.look(path)
        }
        store.keep_only(files.values())
        self.scanned = [path for path in self._by_file.paths if path not in files]
        for paths in batches(self.scanned):
            self._scan(paths, store)
            new = [self._described(found[path], reading, recipe) for path in paths]
            store.record(new)
            files.update(zip(paths, new, strict=True))
        self.files = {path: files[path] for path in self._by_file.paths}
        self._type_cells(store.table, self._play)

    def relation(self, names: Sequence[str]) -> Relation:
        relation = super().relation(names)
        if not set(names) <= set(self._play.names):
            return relation
        tally = Scan(self._tally, {}).select({name: sql.column(name) for name in [*names, COPIES]})
        alike = {n: [*relation.notes.get(n, ()), note] for n, note in self._lookalikes.items()}
        return replace(relation, tally=tally, notes={**relation.notes, **alike})

    def typed_rows(self, path: Path, names: Sequence[str]) -> exp.Select:
        return self._by_file.typed_rows(path, names)

    def _open(self, looks: Mapping[Path, str]) -> ByFile:
        opening = self.engine, self.places, self.paths, self.options
        by_file: ByFile
        if any(format_of(path) is Format.PARQUET for path in self.paths):
            table = open_table(*opening)
            assert isinstance(table, ParquetTable)
            by_file = ParquetByFile(table, self.paths)
        else:
            by_file = TextByFile(*opening, looks)
        for name in split_list(self.options.text, by_file.table.names()):
            require_name(name, by_file.table.names())
        return by_file

    def _scan(self, paths: Sequence[Path], store: FileCells) -> None:
        try:
            store.add(sql.stacked(list(map(self._cells, paths))))
        except BadRowsError:
            # Singly, to learn which file it is and to mend the way it is read.
            for path in paths:
                self._persisting(path, lambda each: store.add(self._cells(each)))

    def _cells(self, path: Path) -> exp.Select:
        rows = self._by_file.held_rows(path, self._play.names)
        cells = cells_of(rows, self._play.names, self._clock)
        return cells.select(sql.named(sql.literal(str(path)), FILE), copy=False)

    def _persisting(self, path: Path, work: Callable[[Path], T]) -> T:
        while True:
            try:
                return work(path)
            except BadRowsError as error:
                if not self._by_file.look_closer(path, str(error)):
                    raise InputError(f"Cannot read {path}. {error}") from error

    def _described(self, file: ScannedFile, reading: str, recipe: str) -> ScannedFile:
        path, names = Path(file.path), self._play.names
        specimens = self._persisting(path, lambda each: self._by_file.specimens(each, names))
        if identify(path, file).digest != file.digest:
            raise Error(f"{path} changed while it was being read. Run again once it is written.")
        look = self._by_file.look(path)
        return replace(
            file, reading=reading, look=look, recipe=recipe, specimens=json.dumps(specimens)
        )

    def _type_cells(self, cells: exp.Table, play: InPlay) -> None:
        specimens = (Specimen(*e) for f in self.files.values() for e in json.loads(f.specimens))
        values = self._by_file.settle(cells, play.names, specimens)
        typed = Scan(cells, {}).select({**values, COPIES: sql.column(COPIES)})
        if play.is_everything:
            # Choosing dimensions starts from the first rows, which must not depend on earlier runs.
            typed.order_by(sql.column(FILE), call("hash", *map(sql.column, play.names)), copy=False)
        self._tally = self.engine.keep(typed)
        columns = super().relation(play.names).columns
        is_text = isinstance(self._by_file, TextByFile)
        labels = [name for name in play.names if is_text and columns[name].type is ColumnType.TEXT]
        self._lookalikes = lookalike_notes(
            self.engine, self._tally, {name: sql.column(name) for name in labels}
        )


def batches(paths: Sequence[Path]) -> list[Sequence[Path]]:
    return [paths[at : at + _FILES_AT_ONCE] for at in range(0, len(paths), _FILES_AT_ONCE)]


def fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
