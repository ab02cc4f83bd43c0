"""Attaches a DuckDB file: waits for its lock, and creates it if need be."""

import re
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb

from sqlkpi.engines.duckdb_errors import message_of, translated
from sqlkpi.errors import Error, InputError, LockedError
from sqlkpi.query import names
from sqlkpi.query.dialects import to_sql

# Without this, a file made by DuckDB 2.0 cannot be opened by a 1.4 or 1.5 client.
_STORAGE_VERSION = "v1.4.0"
_LOCK_POLL_SECONDS = 0.1


def attach(
    connection: duckdb.DuckDBPyConnection, path: Path, catalog: str, write: bool, wait: float
) -> bool:
    """False when another connection of this process has the file."""
    mode = "READ_WRITE" if write else "READ_ONLY"
    if write and not path.exists():
        _create(path)
    statement = f"ATTACH {to_sql(names.literal(str(path)))} AS {catalog} (TYPE duckdb, {mode})"
    deadline = time.monotonic() + wait
    while True:
        try:
            connection.execute(statement)
            return True
        except duckdb.ResourceInUseException:
            return False
        except duckdb.Error as error:
            if "Could not set lock" not in str(error):
                raise InputError(f"Cannot open {path}. {message_of(error)}") from error
            if time.monotonic() >= deadline:
                raise _locked(path, error, wait) from error
            time.sleep(_LOCK_POLL_SECONDS)


def _create(path: Path) -> None:
    """Whole or not at all: a database cut short in its first blocks never opens again."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".sqlkpi-", dir=path.parent) as folder:
            draft = Path(folder) / "new.duckdb"
            with translated():
                config: dict[str, Any] = {"storage_compatibility_version": _STORAGE_VERSION}
                duckdb.connect(draft, config=config).close()
            if not path.exists():
                # The log of a deleted database would be replayed into this one.
                path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
                _place(draft, path)
    except OSError as error:
        raise Error(f"Cannot create {path}: {error.strerror}.") from error


def _place(draft: Path, path: Path) -> None:
    """Unlike a rename, a link leaves alone a database that another process has just made."""
    try:
        path.hardlink_to(draft)
    except OSError:
        if not path.exists():
            draft.rename(path)


def _locked(path: Path, error: duckdb.Error, waited: float) -> LockedError:
    holder = re.search(r"held in (.+?\(PID \d+\))", str(error))
    return LockedError(
        f"{path} is locked by {holder[1] if holder else 'another process'}, "
        f"and still was after {waited:g} s. Close it there, or wait longer with --wait SECONDS."
    )
