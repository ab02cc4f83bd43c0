"""What a file of text offers, whatever its format: a scan of its cells as written."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Protocol

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.sources.files.finding import PATH, patterns_of
from sqlkpi.sources.text.spellings import Marks

BLANK_ROW = "a blank row"
"""The engine's message when a scan that expects no blank rows may have met one."""


class Purpose(Enum):
    NOW = "a query that runs at once, on files whose first lines were just read"
    LASTING = "a query that is printed or kept as a view, and may meet other files"


@dataclass(frozen=True)
class Scan:
    table: exp.Expr
    cells: Mapping[str, exp.Expr]
    where: exp.Expr | None = None

    def select(self, columns: Mapping[str, exp.Expr]) -> exp.Select:
        selected = [sql.named(node, name) for name, node in columns.items()]
        query = exp.select(*selected or [sql.as_own(sql.literal(1), "one")], copy=False)
        query = query.from_(self.table.copy(), copy=False)
        return query.where(self.where.copy(), copy=False) if self.where else query


class TextFile(Protocol):
    path: Path
    copy: Path | None
    """A temporary file that is scanned in place of one that DuckDB cannot read."""
    marks: Marks

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def notes(self) -> Sequence[str]: ...

    @property
    def layout(self) -> Hashable:
        """Files with equal layouts can share a scan."""

    @property
    def dialect(self) -> Hashable | None:
        """Files of one dialect can share a lasting scan, which finds their columns by name.

        None where that scan would go by position, and so misread a file in another order.
        """

    def scan(
        self, files: Sequence[str], names: Sequence[str], purpose: Purpose, with_path: bool
    ) -> Scan:
        """`files` are globs for files of this layout, and `names` are among its own."""

    def look_closer(self, failure: str) -> bool:
        """After a scan failed: raises what is wrong, or says whether a new scan will differ."""

    def place_of(self, name: str, cell: str) -> str | None:
        """Where in the file the column holds this cell, for a message."""


def reader(function: str, files: Sequence[str], with_path: bool, **options: object) -> exp.Table:
    if any("=" in file or "*" in file for file in files):
        options["hive_partitioning"] = False
    if with_path:
        options["filename"] = PATH
    return exp.Table(this=call(function, files[0] if len(files) == 1 else list(files), **options))


def live_patterns(
    engine: Engine, places: Sequence[Path], paths: Sequence[Path]
) -> list[str] | None:
    """Globs that also find later files, if today DuckDB finds just `paths` by them, in order."""
    patterns = patterns_of(places, paths)
    if list(places) == list(paths):
        return patterns
    found = engine.fetch(exp.select("*").from_(exp.Table(this=call("glob", patterns))))
    return patterns if [Path(file) for (file,) in found] == list(paths) else None
