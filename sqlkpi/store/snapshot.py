"""A DuckDB file of results alone. It is built aside and swapped in, so no reader can block it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sqlglot import exp

from sqlkpi.atomic import replacing
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError, UsageError
from sqlkpi.query.names import as_own, literal
from sqlkpi.results.published import PublishedObject
from sqlkpi.store.database import Database, writing
from sqlkpi.store.publish import SUFFIXES, Publication, publish_parts
from sqlkpi.store.publish_parts import Part

_MARK = "_sqlkpi_snapshot"
_SUFFIXES = (*SUFFIXES, "rules", "metrics")


@contextmanager
def new_snapshot(
    path: Path, publication: Publication, parts: Sequence[Part], *, replace: bool
) -> Iterator[list[PublishedObject]]:
    """It is built on entering the block, and swapped in if the block succeeds.

    Other names' tables, and whatever a user added to the file, are carried over.
    """
    target = path.resolve()
    with replacing(path) as draft:
        working = draft.with_name(f"working-{draft.name}")
        with closing(DuckDBEngine()) as engine:
            _copy_earlier(path, working, engine)
            with writing(working, engine) as database:
                database.label = str(path)
                about = "Marks the file as a snapshot, which sqlkpi may replace."
                database.put(_MARK, exp.select(as_own(literal(True), "is_snapshot")), about)
                made = publish_parts(
                    database, publication, parts, replace=replace, suffixes=_SUFFIXES
                )
            # Into a new file, as the free blocks of the old one still hold what was dropped.
            with engine.attached(working) as old, engine.attached(draft, write=True) as new:
                engine.execute(f"COPY FROM DATABASE {old} TO {new}")
        yield made
        # The earlier file's log would make the new one unopenable. What it held was carried over.
        _log_of(target).unlink(missing_ok=True)


def _copy_earlier(path: Path, working: Path, engine: DuckDBEngine) -> None:
    """Byte for byte, since a client that opened it for writing lets no one else open it."""
    if not path.exists() or not path.stat().st_size:
        return
    shutil.copyfile(path, working)
    if (log := _log_of(path.resolve())).exists():
        shutil.copyfile(log, _log_of(working))
    try:
        with engine.attached(working, write=True):
            is_snapshot = Database(engine, str(path)).find(_MARK) is not None
    except InputError:
        is_snapshot = False
    if not is_snapshot:
        raise UsageError(
            f"{path} exists and is not a sqlkpi snapshot, so it is left alone. "
            "Give --snapshot a file of its own."
        )


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")
