"""One run at a time for each database."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlkpi.errors import Error, LockedError

_POLL_SECONDS = 0.1


@contextmanager
def only_run(beside: Path, wait: float) -> Iterator[None]:
    """Waits for other runs that named the same file, in this process or another.

    The lock is SQLite's, on an empty hidden file: it works on every system and between threads,
    and goes when its holder dies, so none is ever left to clear by hand.
    """
    beside = beside.resolve()
    path = beside.with_name(f".{beside.name}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=_POLL_SECONDS, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise Error(f"Cannot write in {path.parent}: {error}.") from error
    deadline = time.monotonic() + wait
    with closing(connection):
        while not _take(connection, path):
            if time.monotonic() >= deadline:
                raise LockedError(
                    f"Another run is using {beside}, and still was after {wait:g} s. "
                    "Let it finish, or wait longer with --wait SECONDS."
                )
        yield


def _take(connection: sqlite3.Connection, path: Path) -> bool:
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise Error(f"Cannot lock {path}: {error}.") from error
        return False
    return True
