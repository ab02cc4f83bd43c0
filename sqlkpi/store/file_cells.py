"""Each source file's cells, kept in the database so that a later run need not scan the file."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlglot import exp

from sqlkpi.query import names as sql
from sqlkpi.sources.files.content import content_digest
from sqlkpi.store.database import Database
from sqlkpi.store.ledger import Ledger

FILE = "_sqlkpi_path"

# File systems round times, some to 2 s: a write soon after our look could leave them as they were.
_SETTLING_SECONDS = 2.0


@dataclass(frozen=True)
class ScannedFile:
    path: str
    stamp: str
    """Size and times. Empty where they prove nothing, and the content must be compared."""
    digest: str
    reading: str = ""
    """The options that the file was opened with."""
    look: str = ""
    recipe: str = ""
    """The columns and types that its cells hold."""
    specimens: str = "[]"
    """Of a text file's other columns, as JSON."""


def identify(path: Path, earlier: ScannedFile | None) -> ScannedFile:
    """The file as it is now. What was known of it stays if the content does."""
    status = path.stat()
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    if earlier and earlier.stamp == stamp:
        return earlier
    if time.time() - status.st_ctime < _SETTLING_SECONDS:
        stamp = ""
    digest = content_digest(path)
    if earlier and earlier.digest == digest:
        return replace(earlier, stamp=stamp)
    return ScannedFile(str(path), stamp, digest)


class FileCells:
    """Cells count only while the ledger lists their file, so a run may stop at any step."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._engine = database, database.engine
        self._name = f"_sqlkpi_file_cells_{name}"
        self._ledger = Ledger(f"_sqlkpi_scanned_{name}", ScannedFile, "Files that have cells.")
        self.table = sql.table(self._name)

    def files(self) -> dict[Path, ScannedFile]:
        if self._database.find(self._name) is None:
            return {}
        return {Path(file.path): file for file in self._ledger.read(self._database)}

    def keep_only(self, kept: Collection[ScannedFile]) -> None:
        """Drops the cells of every other file."""
        earlier = set(self.files().values())
        with self._engine.transaction():
            if not kept:
                self._ledger.write(self._database, [])
                self._database.drop(self._name)
                return
            ledger = sql.table(self._ledger.name)
            if outdated := [sql.literal(file.path) for file in earlier.difference(kept)]:
                self._engine.execute(exp.delete(ledger, sql.column("path").isin(*outdated)))
            self.record([file for file in kept if file not in earlier])
            listed = exp.select(sql.column("path")).from_(ledger)
            self._engine.execute(exp.delete(self.table, ~sql.column(FILE).isin(query=listed)))

    def add(self, cells: exp.Query) -> None:
        """`cells` has the column FILE."""
        if self._database.find(self._name) is None:
            self._database.put(self._name, cells, "The source's rows, grouped file by file.")
        else:
            self._engine.execute(exp.insert(cells, self.table))

    def record(self, files: Sequence[ScannedFile]) -> None:
        self._ledger.add(self._database, files)
