"""Tells what kind of source the user gave."""

import os
from pathlib import Path
from typing import Any

from sqlkpi.engines.base import EngineOptions
from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.engines.servers import is_server
from sqlkpi.errors import UsageError
from sqlkpi.sources.base import Source
from sqlkpi.sources.database import DatabaseSource
from sqlkpi.sources.files.finding import first_bytes, known_format
from sqlkpi.sources.files.source import FileSource
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.server import open_server


def open_source(given: Any, options: ReadOptions, engine_options: EngineOptions) -> Source:
    if is_server(given):
        return open_server(given, options, engine_options)
    if is_connection(given):
        return DatabaseSource(DuckDBEngine(engine_options, given), None, options)
    if isinstance(given, str | os.PathLike) and is_duckdb_file(Path(given)):
        path = Path(given).expanduser().resolve()
        return DatabaseSource(DuckDBEngine(engine_options), path, options)
    if isinstance(given, str | os.PathLike | list | tuple):
        return FileSource(DuckDBEngine(engine_options), given, options)
    if hasattr(given, "__arrow_c_stream__"):
        from sqlkpi.sources.frame import FrameSource

        return FrameSource(DuckDBEngine(engine_options), given)
    raise UsageError(
        f"A {type(given).__name__} is not a source. "
        "Give a path, a DataFrame, an Arrow table or a connection."
    )


def is_duckdb_file(path: Path) -> bool:
    if path.suffix.lower() in (".duckdb", ".ddb", ".db"):
        return not path.is_dir()
    return known_format(path) is None and path.is_file() and first_bytes(path)[8:12] == b"DUCK"
