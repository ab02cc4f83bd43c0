"""Tells what kind of source the user gave."""

import glob
import os
from pathlib import Path
from typing import Any

from sqlglot import exp

from sqlkpi.engines.base import EngineOptions
from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.errors import InputError, UsageError
from sqlkpi.query import names as sql
from sqlkpi.sources.base import Source
from sqlkpi.sources.database import DatabaseSource
from sqlkpi.sources.frame import FrameSource
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.stamps import stamp
from sqlkpi.sources.typed import TypedColumns


def open_source(given: Any, options: ReadOptions, engine_options: EngineOptions) -> Source:
    if is_connection(given):
        return DatabaseSource(DuckDBEngine(engine_options, given), None, options)
    if isinstance(given, str | os.PathLike) and is_duckdb_file(Path(given)):
        return DatabaseSource(DuckDBEngine(engine_options), Path(given).resolve(), options)
    if isinstance(given, str | os.PathLike | list | tuple):
        return _Files(DuckDBEngine(engine_options), str(given))
    if hasattr(given, "__arrow_c_stream__"):
        return FrameSource(DuckDBEngine(engine_options), given)
    raise UsageError(
        f"A {type(given).__name__} is not a source. "
        "Give a path, a DataFrame, an Arrow table or a connection."
    )


def is_duckdb_file(path: Path) -> bool:
    # Never by reading it: closing a file drops every lock that this process holds on it.
    return path.suffix.lower() in (".duckdb", ".ddb", ".db")


class _Files:
    def __init__(self, engine: DuckDBEngine, pattern: str) -> None:
        self.engine, self.label, self.identity = engine, pattern, pattern
        self._paths = [Path(path).resolve() for path in sorted(glob.glob(pattern))]  # noqa: PTH207
        if not self._paths:
            raise InputError(f"No file matches {pattern}.")
        reader = "read_parquet" if pattern.endswith(".parquet") else "read_csv"
        files = exp.Array(expressions=[sql.literal(str(path)) for path in self._paths])
        columns = TypedColumns(engine, exp.Table(this=exp.Anonymous(this=reader, expressions=[files])))
        self.names, self.relation = columns.names, columns.relation

    def reading(self) -> Any:
        from contextlib import nullcontext

        return nullcontext()

    def version(self) -> Any:
        return stamp(self._paths)
