"""A pandas or polars DataFrame, or an Arrow table, read in place by DuckDB."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query import names as sql
from sqlkpi.sources.base import Relation
from sqlkpi.sources.typed import TypedColumns

_serial = count(1)


class FrameSource:
    label = "the data frame"
    identity = "data frame"

    def __init__(self, engine: DuckDBEngine, frame: object) -> None:
        self.engine = engine
        self._frame = frame
        self._view = f"frame_{next(_serial)}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.engine.registered(self._view, self._frame):
            self._columns = TypedColumns(self.engine, sql.table(self._view))
            yield

    def version(self) -> Hashable | None:
        # Even an Arrow table can share its memory with an array that the user writes to.
        return None

    def names(self) -> Sequence[str]:
        return self._columns.names()

    def relation(self, names: Sequence[str]) -> Relation:
        return self._columns.relation(names)
