"""A pandas or polars DataFrame, or an Arrow table, read in place by DuckDB."""

from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError
from sqlkpi.query import names as sql
from sqlkpi.sources.base import SAMPLE_ROWS, Relation
from sqlkpi.sources.frame_marks import layout_of, library_of, mark_of
from sqlkpi.sources.typed import TypedColumns

_serial = count(1)


class FrameSource:
    label = "the data frame"
    identity = "data frame"

    def __init__(self, engine: DuckDBEngine, frame: Any) -> None:
        self.engine = engine
        # A stream of batches can be read only once, and a question may take several queries.
        self._frame = frame.read_all() if hasattr(frame, "read_next_batch") else frame
        self._view = f"frame_{next(_serial)}"
        self._sample_view = f"{self._view}_sample"
        self._is_reading = False
        self._version = 0
        self._layout: object = None
        # A column stays in use: a query may be run in a later reading than the one that built it.
        self._marks: dict[str, Future[object]] = {}

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._is_reading:
            yield
            return
        self._is_reading = True
        try:
            # Columns are marked on other threads, while this one prepares the scan.
            with ThreadPoolExecutor() as self._markers:
                self._look_again()
                yield
        finally:
            self._is_reading = False

    def version(self) -> Hashable | None:
        return self._version

    def names(self) -> Sequence[str]:
        return self._columns.names()

    def relation(self, names: Sequence[str]) -> Relation:
        if new := [name for name in names if name not in self._marks]:
            self._register(self._marked(new))
        relation = self._columns.relation(names)
        if library_of(self._frame):
            query, first = relation.query, sql.table(self._sample_view)
            relation = replace(relation, samples=lambda _: [query.from_(first.copy())])
        return replace(relation, unshareable="a data frame lives only in this process")

    def _look_again(self) -> None:
        # Forgotten first, so that after an interruption the frame counts as changed.
        layout, self._layout = self._layout, None
        marks = dict(self._marks)
        frame = self._marked(list(marks))
        is_same = all(self._marks[name].result() == marks[name].result() for name in marks)
        if is_same and layout == layout_of(frame):
            # Even the same values may have moved, and others may now lie where they were.
            self.engine.register(self._view, frame)
            self._layout = layout
        else:
            self._version += 1
            self._register(frame)

    def _marked(self, names: Sequence[str]) -> Any:
        """The frame as DuckDB should read it, with these columns in use too."""
        frame = _readable(self._frame, {*self._marks, *names})
        self._marks |= {name: self._markers.submit(mark_of, frame, name) for name in names}
        return frame

    def _register(self, frame: Any) -> None:
        self._layout = None
        self.engine.register(self._view, frame)
        if library_of(frame):
            self.engine.register(self._sample_view, frame[:SAMPLE_ROWS])
        self._columns = TypedColumns(self.engine, sql.table(self._view))
        self._layout = layout_of(frame)


def _readable(frame: Any, used: set[str]) -> Any:
    match library_of(frame):
        case "pandas":
            from sqlkpi.sources.pandas_frame import readable

            return readable(frame, used)
        case "polars":
            return _as_arrow(frame)
    return frame


def _as_arrow(polars_frame: Any) -> Any:
    """Left to itself, DuckDB has polars copy every text column."""
    try:
        import pyarrow

        return pyarrow.table(polars_frame)
    except ImportError as error:
        raise InputError("A polars frame is read through pyarrow: pip install pyarrow") from error
    except ValueError as error:
        raise InputError(f"Cannot read the polars frame. {error}") from error
