"""`sqlkpi.load`."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlkpi.api.dataset import split_options
from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.errors import UsageError
from sqlkpi.results.loaded import Loaded
from sqlkpi.sources.files.source import FileSource, Place
from sqlkpi.sources.opening import is_duckdb_file
from sqlkpi.store.load import load_files
from sqlkpi.store.load_plan import LoadRequest


def load(
    files: Place | Sequence[Place],
    db: Any,
    table: str,
    *,
    append: bool = False,
    replace: bool = False,
    on_change: str | None = None,
    **options: Any,
) -> Loaded:
    """Put files, folders or globs into a table of `db`, a DuckDB file or connection.

    With `append`, content that the table already holds is skipped. `on_change` says what a known
    path with new content means: `"replace"` its earlier rows, or `"add"` to them. `options` are
    those of `sqlkpi.open`.
    """
    if hasattr(files, "__arrow_c_stream__"):
        raise UsageError("load takes files. Give a DataFrame to sqlkpi.open as it is.")
    request = LoadRequest(table, append, replace, on_change)
    read_options, engine_options = split_options(options)
    if isinstance(db, str | os.PathLike):
        if "://" in str(db):
            raise UsageError("load writes to a DuckDB file. Give its path as --db.")
        db = Path(db).expanduser()
    with closing(DuckDBEngine(engine_options, db if is_connection(db) else None)) as engine:
        source = FileSource(engine, files, read_options)
        if database := next(filter(is_duckdb_file, source.paths), None):
            raise UsageError(f"{database} is a database, and load takes files of rows.")
        return load_files(source, db, request)
