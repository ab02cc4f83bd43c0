"""Parquet and text files, read one file at a time and typed as if they were read together."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query import names as sql
from sqlkpi.sources.files.known import KnownFiles, Look
from sqlkpi.sources.files.parquet import ParquetTable
from sqlkpi.sources.files.scan import Purpose, Scan
from sqlkpi.sources.files.specimens import Specimen, as_rows, specimens_of
from sqlkpi.sources.files.text_table import TextTable
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.columns import Readings
from sqlkpi.spec.column import Column, ColumnType


class ByFile(Protocol):
    @property
    def table(self) -> TextTable | ParquetTable: ...

    @property
    def paths(self) -> Sequence[Path]:
        """Without files that are empty."""

    def look(self, path: Path) -> str:
        """What is known of how the file is laid out. Its cells are outdated when that changes."""

    def held(self, names: Sequence[str]) -> Mapping[str, Column]:
        """The columns that `held_rows` gives."""

    def held_rows(self, path: Path, names: Sequence[str]) -> exp.Select:
        """The file's rows in the form in which they are stored, whatever files come later."""

    def look_closer(self, path: Path, failure: str) -> bool:
        """After a scan failed: raises what is wrong, or says whether a new scan will differ."""

    def specimens(self, path: Path, names: Sequence[str]) -> list[Specimen]: ...

    def settle(
        self, cells: exp.Table, names: Sequence[str], specimens: Iterable[Specimen]
    ) -> Mapping[str, exp.Expr]:
        """Types every column, and gives the typed value of each of the columns of `cells`."""

    def typed_rows(self, path: Path, names: Sequence[str]) -> exp.Select:
        """The file's part of the relation, after `settle`."""


class ParquetByFile:
    """Rows are held in the types that all files share, so a change in those outdates all cells."""

    def __init__(self, table: ParquetTable, paths: Sequence[Path]) -> None:
        self.table, self.paths = table, paths

    def look(self, path: Path) -> str:
        return ""

    def held(self, names: Sequence[str]) -> Mapping[str, Column]:
        return self.table.relation(names).columns

    def held_rows(self, path: Path, names: Sequence[str]) -> exp.Select:
        own = self.table.file_relation(path)
        spellings = {name.casefold(): sql.column(name) for name in own.columns}
        values = {
            name: _cast(spellings.get(name.casefold(), exp.Null()), column.sql_type)
            for name, column in self.held(names).items()
        }
        return Scan(own.query.subquery(), {}).select(values)

    def look_closer(self, path: Path, failure: str) -> bool:
        return False

    def specimens(self, path: Path, names: Sequence[str]) -> list[Specimen]:
        return []

    def settle(
        self, cells: exp.Table, names: Sequence[str], specimens: Iterable[Specimen]
    ) -> Mapping[str, exp.Expr]:
        return {name: sql.column(name) for name in names}

    typed_rows = held_rows


def _cast(node: exp.Expr, sql_type: str) -> exp.Cast:
    # In DuckDB's own words: sqlglot respells some types, and does not know others.
    return exp.Cast(this=node.copy(), to=exp.DataType(this=exp.DType.USERDEFINED, kind=sql_type))


class TextByFile:
    """Rows are held as written: a later file can turn a column of numbers into one of labels."""

    def __init__(
        self,
        engine: DuckDBEngine,
        places: Sequence[Path],
        paths: Sequence[Path],
        options: ReadOptions,
        looks: Mapping[Path, str],
    ) -> None:
        self._engine, self._options = engine, options
        known = {path: Look.from_text(look) for path, look in looks.items() if look}
        self._files = KnownFiles(engine, places, paths, options, known)
        self._by_path = {file.path: file for file in self._files.all}
        self._readings: Readings = {}
        self.table = TextTable(engine, self._files, options)
        self.paths = list(self._by_path)

    def look(self, path: Path) -> str:
        return self._files.look_of(self._by_path[path]).as_text()

    def held(self, names: Sequence[str]) -> Mapping[str, Column]:
        return {name: Column(name, ColumnType.TEXT) for name in names}

    def held_rows(self, path: Path, names: Sequence[str]) -> exp.Select:
        scan = self._files.scan(names, Purpose.NOW, self._by_path[path])
        return scan.select(scan.cells)

    def look_closer(self, path: Path, failure: str) -> bool:
        return self._by_path[path].look_closer(failure)

    def specimens(self, path: Path, names: Sequence[str]) -> list[Specimen]:
        """Of the file's columns other than `names`."""
        others = [name for name in self._files.names if name not in names]
        rows = self.held_rows(path, self._files.names).subquery()
        return specimens_of(self._engine, rows, others, self._options)

    def settle(
        self, cells: exp.Table, names: Sequence[str], specimens: Iterable[Specimen]
    ) -> Mapping[str, exp.Expr]:
        if others := [name for name in self._files.names if name not in names]:
            self.table.settle(as_rows(specimens, others), others)
        self._readings = self.table.settle(cells, names)
        return {name: self._readings[name].value(sql.column(name)) for name in names}

    def typed_rows(self, path: Path, names: Sequence[str]) -> exp.Select:
        # Every column is named, as a scan of only some stops at a row that is blank in those.
        readings = {name: self._readings[name] for name in self._files.names}
        rows = self.table.typed_rows(readings, self._by_path[path])
        return Scan(rows.subquery(), {}).select({name: sql.column(name) for name in names})
