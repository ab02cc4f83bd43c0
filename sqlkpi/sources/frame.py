"""A pandas or polars DataFrame, or an Arrow table, read in place by DuckDB."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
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
        self._registration = ExitStack()
        # It only grows: a query may be run in a later reading than the one that built it.
        self._used: set[str] = set()
        self._view = f"frame_{next(_serial)}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._is_reading:
            yield
            return
        self._is_reading = True
        try:
            with self._registration:
                self._register()
                yield
        finally:
            self._is_reading = False

    def _register(self) -> None:
        self._registration.close()
        frame = _readable(self._frame, self._used)
        self._registration.enter_context(self.engine.registered(self._view, frame))
        self._columns = TypedColumns(self.engine, sql.table(self._view))

    def version(self) -> Hashable | None:
        # Even an Arrow table can share its memory with an array that the user writes to.
        return None

    def names(self) -> Sequence[str]:
        return self._columns.names()

    def relation(self, names: Sequence[str]) -> Relation:
        if not self._used.issuperset(names):
            self._used.update(names)
            self._register()
        reason = "a data frame lives only in this process"
        return replace(self._columns.relation(names), unshareable=reason)


def _readable(frame: Any, used: set[str]) -> object:
    if not any(kind.__module__.partition(".")[0] == "pandas" for kind in type(frame).__mro__):
        return frame
    from sqlkpi.sources.pandas_frame import readable

    return readable(frame, used)
