"""A pandas or polars DataFrame, or an Arrow table, read in place by DuckDB."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query import names as sql
from sqlkpi.sources.base import Relation
from sqlkpi.sources.typed import TypedColumns

_serial = count(1)


class FrameSource:
    label = "the data frame"
    identity = "data frame"

    def __init__(self, engine: DuckDBEngine, frame: Any) -> None:
        self.engine = engine
        # A stream of batches can be read only once, and a question may take several queries.
        self._frame = frame.read_all() if hasattr(frame, "read_next_batch") else frame
        self._is_reading = False
        self._view = f"frame_{next(_serial)}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._is_reading:
            yield
            return
        with self.engine.registered(self._view, _readable(self._frame)):
            self._columns = TypedColumns(self.engine, sql.table(self._view))
            self._is_reading = True
            try:
                yield
            finally:
                self._is_reading = False

    def version(self) -> Hashable | None:
        # Even an Arrow table can share its memory with an array that the user writes to.
        return None

    def names(self) -> Sequence[str]:
        return self._columns.names()

    def relation(self, names: Sequence[str]) -> Relation:
        reason = "a data frame lives only in this process"
        return replace(self._columns.relation(names), unshareable=reason)


def _readable(frame: Any) -> object:
    if not any(kind.__module__.partition(".")[0] == "pandas" for kind in type(frame).__mro__):
        return frame
    from sqlkpi.sources.pandas_frame import readable

    return readable(frame)
