"""CSV, JSON and workbook files as one typed relation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeVar

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.engines.duckdb_errors import BadRowsError
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.sources.base import COPIES, Relation
from sqlkpi.sources.files.file_set import TextFiles
from sqlkpi.sources.files.scan import Purpose, Scan, TextFile
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.columns import Readings, lookalike_notes, read_columns
from sqlkpi.sources.text.reading import MISFIT, Reading
from sqlkpi.sources.text.spellings import Marks
from sqlkpi.spec.column import ColumnType

T = TypeVar("T")

_SMALL_BYTES = 4_000_000
_SAMPLE_ROWS = 2048
_GROUPING_SAMPLE_ROWS = 8000
"""Past about 10,000, DuckDB meets a LIMIT by scanning a block on every thread."""
_KEPT_TALLIES = 4


@dataclass(frozen=True)
class _Tally:
    table: exp.Table
    values: Mapping[str, exp.Expr]
    copies: exp.Expr

    def select(self, names: Sequence[str]) -> exp.Select:
        columns = {**{name: self.values[name] for name in names}, COPIES: self.copies}
        return Scan(self.table, {}).select(columns)


class TextTable:
    """Holds what is learnt of one version of the files."""

    def __init__(self, engine: DuckDBEngine, files: TextFiles, options: ReadOptions) -> None:
        self._engine, self.files, self._options = engine, files, options
        self._readings: dict[str, Reading] = {}
        self._problems: dict[str, str] = {}
        self._lookalikes: dict[str, str] = {}
        self._tallies: list[_Tally] = []
        self._is_settled = False

    def names(self) -> Sequence[str]:
        return self.files.names

    def relation(self, names: Sequence[str]) -> Relation:
        names = list(dict.fromkeys(names))
        tally = self._tally(names) if self._engine.can_keep and not self._is_settled else None
        if unread := [name for name in names if name not in self._readings]:
            self._readings |= self._persisting(lambda: self._read(self._rows(unread), unread))
        if tally is None and not self._is_settled:
            self._settle_layouts(names)
        readings = {name: self._readings[name] for name in names}
        scan = self.files.scan(names, Purpose.LASTING)
        lookalikes = {name: [note] for name, note in self._lookalikes.items()}
        notes = {name: [*readings[name].notes, *lookalikes.get(name, ())] for name in names}
        return Relation(
            scan.select(_checked(scan, readings)),
            {name: reading.column(name) for name, reading in readings.items()},
            tally.select(names) if tally else None,
            self.problems(readings),
            {name: each for name, each in {"": self.files.notes, **notes}.items() if each},
            self.files.unshareable,
            self.files.follows_new_files(names),
            is_read_from_text=True,
        )

    def settle(self, cells: exp.Expr, names: Sequence[str]) -> Readings:
        """Types columns by cells from earlier scans, with COPIES. No tally is made after that."""
        self._readings |= self._read(cells, names, sql.column(COPIES))
        self._is_settled = True
        return self._readings

    def release(self) -> None:
        while self._tallies:
            self._engine.release(self._tallies.pop().table)

    def problems(self, readings: Readings) -> dict[str, str]:
        for name, reading in readings.items():
            if reading.problem and name not in self._problems:
                cell = reading.problem.cell
                place = self.files.place_of(name, cell)
                message = reading.problem.message.replace("--text.", f"--text {name!r}.")
                self._problems[name] = f"{place}, column {name!r}: {cell[:60]!r} {message}"
        return {name: self._problems[name] for name in readings if readings[name].problem}

    def converting(self, asked: Callable[[], Sequence[str]], use: Callable[[Readings], T]) -> T:
        """Calls `use`, which runs `typed_rows` on every file, and may be called again if it fails.

        In the usual case that parses the files once: the readings come from the first rows,
        and a later cell that would have changed one stops the query.
        """

        def attempt() -> T:
            # Asked anew, as a closer look can find a column without a name.
            names = asked()
            guesses = self._read(self._rows(names, _SAMPLE_ROWS), names)
            if doubtful := [name for name in names if guesses[name].is_doubtful]:
                guesses |= self._read(self._rows(doubtful), doubtful)
            try:
                return use(guesses)
            except BadRowsError as error:
                if not _is_misfit(error):
                    raise
            return use(self._read(self._rows(names), names))

        return self._persisting(attempt)

    def typed_rows(self, readings: Readings, file: TextFile | None = None) -> exp.Select:
        scan = self.files.scan(list(readings), Purpose.NOW, file)
        return scan.select(_checked(scan, readings))

    def _persisting(self, work: Callable[[], T]) -> T:
        """Runs `work` again for as long as a closer look at the files mends what stopped it."""
        while True:
            try:
                return work()
            except BadRowsError as error:
                if not self.files.look_closer(str(error)):
                    raise

    def _settle_layouts(self, names: Sequence[str]) -> None:
        """A lasting query does not look out for blank rows, so a scan that does goes first."""
        if not names or any(name in self._options.text for name in names):
            count = exp.select(call("count", exp.Star()))
            self._persisting(lambda: self._engine.fetch(count.from_(self._rows(names))))

    def _rows(self, names: Sequence[str], limit: int | None = None) -> exp.Subquery:
        scan = self.files.scan(names, Purpose.NOW)
        query = scan.select(scan.cells)
        return (query.limit(limit, copy=False) if limit else query).subquery(copy=False)

    def _read(
        self, rows: exp.Expr, names: Sequence[str], copies: exp.Expr | None = None
    ) -> dict[str, Reading]:
        marks = reduce(Marks.__and__, (file.marks for file in self.files.all))
        options = replace(self._options, text=self.files.spelt(self._options.text))
        return read_columns(self._engine, rows, names, marks, options, copies)

    def _tally(self, names: Sequence[str]) -> _Tally:
        for tally in self._tallies:
            if set(names) <= set(tally.values):
                return tally
        distinct = self._persisting(lambda: self._distinct_shares(names))
        if distinct[COPIES] < 0.9:
            tally = self._persisting(lambda: self._grouped(names))
        else:
            tally = self.converting(lambda: names, self._converted)
        self._tallies.append(tally)
        if len(self._tallies) > _KEPT_TALLIES:
            self._engine.release(self._tallies.pop(0).table)
        labels = {
            name: tally.values[name]
            for name in names
            if self._readings[name].type is ColumnType.TEXT and distinct[name] < 0.5
        }
        self._lookalikes |= lookalike_notes(self._engine, tally.table, labels)
        return tally

    def _distinct_shares(self, names: Sequence[str]) -> dict[str, float]:
        """How varied the first rows are in each column, and under COPIES in all together."""
        if not names or self.files.size < _SMALL_BYTES:
            return dict.fromkeys([*names, COPIES], 0.0)
        cells = [sql.column(name) for name in names]
        counts = [
            call("count", exp.Distinct(expressions=[each.copy()])) / call("count", exp.Star())
            for each in [*cells, call("hash", *cells)]
        ]
        query = exp.select(*counts).from_(self._rows(names, _GROUPING_SAMPLE_ROWS), copy=False)
        return dict(zip([*names, COPIES], self._engine.fetch(query)[0], strict=True))

    def _grouped(self, names: Sequence[str]) -> _Tally:
        """Groups the cells as written, so that all other work is done on a small table."""
        cells, copies = {name: sql.column(name) for name in names}, sql.column(COPIES)
        counted = Scan(self._rows(names), {}).select({**cells, COPIES: call("count", exp.Star())})
        counted.set("group", exp.Group(all=True))
        table = self._engine.keep(counted)
        if unread := [name for name in names if name not in self._readings]:
            self._readings |= self._read(table, unread, copies)
        return _Tally(table, {n: self._readings[n].value(cells[n]) for n in names}, copies)

    def _converted(self, readings: Readings) -> _Tally:
        table = self._engine.keep(self.typed_rows(readings))
        self._readings |= readings
        return _Tally(table, {name: sql.column(name) for name in readings}, sql.literal(1))


def _checked(scan: Scan, readings: Readings) -> dict[str, exp.Expr]:
    return {name: each.checked_value(scan.cells[name], name) for name, each in readings.items()}


def _is_misfit(error: BadRowsError) -> bool:
    signs = (MISFIT, "Could not parse", "Could not convert", "out of range", "field format")
    return any(sign in str(error) for sign in signs)
