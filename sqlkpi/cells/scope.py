"""An opened source, with the options that hold for every question about it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.reader import Reader
from sqlkpi.errors import UsageError
from sqlkpi.garbage import seldom_collected
from sqlkpi.sources.base import Source


@dataclass(frozen=True)
class Scope:
    source: Source
    kept: KeptCells
    kpi: str | None = None
    time: str | None = None
    filters: tuple[str, ...] = ()
    weight: str | None = None
    unit: str | None = None

    @contextmanager
    def asking(self) -> Iterator[Reader]:
        """Holds the source for one question."""
        with seldom_collected(), self.source.reading():
            self.kept.begin(self.source.version())
            try:
                yield Reader(
                    self.source, self.kept, self.filters, self.weight, self.unit, self.time
                )
            finally:
                self.kept.end()

    def kpi_text(self) -> str:
        if self.kpi is None:
            raise UsageError("Say what to measure with --kpi (in Python, kpi=).")
        return self.kpi
