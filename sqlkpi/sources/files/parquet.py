"""Parquet files as one relation. They hold their types; only Hive folders need reading."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from sqlglot import exp, parse_one

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import Error, InputError
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.sources.base import Relation
from sqlkpi.sources.files import finding
from sqlkpi.sources.files.scan import Scan, live_patterns, reader
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.columns import read_columns
from sqlkpi.sources.text.reading import Reading
from sqlkpi.sources.text.spellings import Marks
from sqlkpi.sources.typed import TypedColumns

_ENDS_OF_BLOCKS = """
    SELECT if(bool_and(is_told), min(low), NULL), if(bool_and(is_told), max(high), NULL)
    FROM (
        SELECT
            try_cast(stats_min_value AS HUGEINT) AS low_number,
            try_cast(stats_max_value AS HUGEINT) AS high_number,
            coalesce(low_number, try_cast(stats_min_value AS BOOLEAN)::INT) AS low,
            coalesce(high_number, try_cast(stats_max_value AS BOOLEAN)::INT) AS high,
            (low + high IS NOT NULL OR coalesce(stats_null_count = num_values, false))
            -- Two names may differ only in case.
            AND count(*) OVER (PARTITION BY file_name, row_group_id) = 1 AS is_told
        FROM blocks
    )
"""


@cache
def _ends_of_blocks() -> exp.Select:
    return parse_one(_ENDS_OF_BLOCKS, read="duckdb", into=exp.Select)


class ParquetTable:
    def __init__(
        self,
        engine: DuckDBEngine,
        places: Sequence[Path],
        paths: Sequence[Path],
        options: ReadOptions,
    ) -> None:
        self._engine, self._paths, self._options = engine, paths, options
        self._patterns = live_patterns(engine, places, paths)
        self._is_one_file = len(places) == 1 and places[0].is_file()
        self._globs = self._patterns or [finding.escaped(path) for path in paths]
        self._columns = self._described(self._globs)
        own = {name.casefold() for name in self._columns.names()}
        keys = dict.fromkeys(key for path in paths for key in finding.partitions_of(path))
        self._keys = [key for key in keys if key.casefold() not in own]

    def names(self) -> Sequence[str]:
        return [*self._columns.names(), *self._keys]

    def relation(self, names: Sequence[str]) -> Relation:
        relation = self._relation(self._columns, self._globs, names)
        if {"file_row_number", "file_index"}.isdisjoint(map(str.lower, self.names())):
            relation = relation.sampled("file_row_number", len(self._paths))
        if len(self._paths) > 1:
            relation = replace(relation, recorded_ends=self._recorded_ends)
        return replace(relation, follows_new_files=self._patterns is not None)

    def file_relation(self, path: Path) -> Relation:
        """All the columns of one of the files."""
        globs = [finding.escaped(path)]
        columns = self._described(globs)
        return self._relation(columns, globs, [*columns.names(), *self._keys])

    def release(self) -> None:
        """Nothing is kept: a second scan of Parquet is cheap."""

    def _recorded_ends(self, name: str) -> exp.Select:
        footers = exp.Table(this=call("parquet_metadata", list(self._globs)))
        path = call("lower", sql.own("path_in_schema"))
        blocks = exp.select("*").from_(footers).where(path.eq(call("lower", name)))
        return _ends_of_blocks().with_("blocks", blocks)

    def _described(self, globs: Sequence[str]) -> TypedColumns:
        try:
            return TypedColumns(self._engine, self._reader(globs, with_path=False))
        except Error as error:
            raise InputError(f"Cannot read the Parquet data. {error}") from error

    def _reader(self, globs: Sequence[str], with_path: bool) -> exp.Table:
        options = {} if self._is_one_file else {"union_by_name": True}
        return reader("read_parquet", globs, with_path, **options)

    def _relation(
        self, columns: TypedColumns, globs: Sequence[str], names: Sequence[str]
    ) -> Relation:
        held = columns.relation([name for name in names if name not in self._keys])
        if len(held.columns) == len(set(names)):
            return held
        values = {each.alias_or_name: each.unalias() for each in held.query.selects}
        types = dict(held.columns)
        for key in set(names) - set(types):
            values[key] = self._readings[key].checked_value(finding.partition_cell(key), key)
            types[key] = self._readings[key].column(key)
        query = Scan(self._reader(globs, with_path=True), {}).select({n: values[n] for n in names})
        return Relation(query, {name: types[name] for name in names})

    @cached_property
    def _readings(self) -> dict[str, Reading]:
        folders = {path.parent: str(path) for path in self._paths}
        paths = exp.select(sql.as_own(call("unnest", list(folders.values())), finding.PATH))
        cells = {key: finding.partition_cell(key) for key in self._keys}
        rows = Scan(paths.subquery(), {}).select(cells).subquery()
        return read_columns(self._engine, rows, self._keys, Marks(), self._options)
