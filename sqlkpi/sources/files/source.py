"""Files, folders and globs as a source."""

import os
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError, UsageError, listing
from sqlkpi.query.parse import split_list
from sqlkpi.sources.base import Relation
from sqlkpi.sources.files.file_set import TextFiles
from sqlkpi.sources.files.finding import Format, absolute, find_files, format_of
from sqlkpi.sources.files.parquet import ParquetTable
from sqlkpi.sources.files.text_table import TextTable
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.stamps import stamp
from sqlkpi.spec.column import require_name

Place = str | os.PathLike[str]


def places_of(given: Place | Sequence[Place]) -> list[Path]:
    listed = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not listed or not all(isinstance(each, str | os.PathLike) and each for each in listed):
        raise UsageError("Give the path of a file or a folder, or a glob, or a list of them.")
    for each in listed:
        if "://" in str(each):
            scheme = str(each).partition("://")[0]
            raise UsageError(f"sqlkpi does not read {scheme}:// addresses. Download the file.")
    return [absolute(each, Path.cwd()) for each in listed]


class FileSource:
    def __init__(
        self, engine: DuckDBEngine, given: Place | Sequence[Place], options: ReadOptions
    ) -> None:
        if options.table is not None or options.query is not None:
            raise UsageError("--table and --query are for a database. Filter a file with --where.")
        self.engine, self.options = engine, options
        self.places = places_of(given)
        self.label = listing([given] if isinstance(given, str | os.PathLike) else given, 3)
        self.identity = "files " + ", ".join(str(place.resolve()) for place in self.places)
        self.paths = find_files(self.places)
        """The files, in the order of their rows, as of the latest question."""
        self._version: Hashable = None
        self._table: TextTable | ParquetTable | None = None
        self._is_reading = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._is_reading:
            yield
            return
        self.paths = find_files(self.places)
        version = stamp(self.paths)
        if version != self._version and self._table:
            self._table.release()
            self._table = None
        self._version, self._is_reading = version, True
        try:
            yield
        finally:
            self._is_reading = False

    def version(self) -> Hashable | None:
        return self._version

    @property
    def unshareable(self) -> str | None:
        """As `Relation.unshareable`, for the latest question."""
        return self._table.files.unshareable if isinstance(self._table, TextTable) else None

    def names(self) -> Sequence[str]:
        return self._opened().names()

    def relation(self, names: Sequence[str]) -> Relation:
        return self._opened().relation(names)

    def _opened(self) -> TextTable | ParquetTable:
        if self._table is None:
            table = open_table(self.engine, self.places, self.paths, self.options)
            for name in split_list(self.options.text, table.names()):
                require_name(name, table.names())
            self._table = table
        return self._table


def open_table(
    engine: DuckDBEngine, places: Sequence[Path], paths: Sequence[Path], options: ReadOptions
) -> TextTable | ParquetTable:
    parquet = [path for path in paths if format_of(path) is Format.PARQUET]
    if not parquet:
        return TextTable(engine, TextFiles(engine, places, paths, options), options)
    if len(parquet) == len(paths):
        return ParquetTable(engine, places, paths, options)
    other = next(path for path in paths if path not in parquet)
    raise InputError(
        f"{parquet[0]} is Parquet and {other} is not. Pick one kind with a glob such as "
        "'*.parquet', or put both into a table with `sqlkpi load --append`, one after the other."
    )
