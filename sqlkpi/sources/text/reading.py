"""How one column of text becomes typed values."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.query import names as sql
from sqlkpi.query.calls import call, matches, one_of
from sqlkpi.sources.text.profile import trimmed
from sqlkpi.spec.column import SQL_TYPES, Column, ColumnType

MISFIT = "does not fit its column"
"""In the engine's message when a checked conversion meets a cell it was not made for."""


@dataclass(frozen=True)
class Problem:
    cell: str
    """A cell that shows the problem, by which its line is found."""
    message: str
    """Follows the cell's place and value."""


@dataclass(frozen=True)
class Reading:
    type: ColumnType = ColumnType.TEXT
    pattern: str | None = None
    """What every cell matches. A cast alone would take 19.99 for 20 and 01234 for 1234."""
    prepare: Callable[[exp.Expr], exp.Expr] | None = None
    """Respells a cell so that a cast reads it."""
    is_trimmed: bool = True
    missing: tuple[str, ...] = ()
    is_empty: bool = False
    """Whether no cell holds more than a mark such as NA, so that any type would do."""
    is_doubtful: bool = False
    """Whether cells not yet seen could change the reading without breaking `pattern`."""
    problem: Problem | None = None
    notes: tuple[str, ...] = ()

    def column(self, name: str) -> Column:
        return Column(name, self.type, SQL_TYPES[self.type])

    def value(self, raw: exp.Expr) -> exp.Expr:
        """For cells that are known to fit."""
        cell = self._cell(raw)
        if self.type is ColumnType.TEXT:
            return cell
        return sql.cast(self.prepare(cell) if self.prepare else cell, SQL_TYPES[self.type])

    def checked_value(self, raw: exp.Expr, name: str) -> exp.Expr:
        """For cells that nobody has looked at: one that does not fit stops the query."""
        if self.pattern is None:
            return self.value(raw)
        cell = self._cell(raw)
        failure = call("error", call("concat", cell, f" {MISFIT}, {name}"))
        return sql.first_of(
            [(matches(cell, self.pattern), self.value(raw)), (sql.is_present(cell), failure)]
        )

    def fails_on(self, raw: exp.Expr) -> exp.Expr:
        return exp.and_(
            sql.is_present(self._cell(raw)), sql.is_missing(call("try", self.value(raw)))
        )

    def _cell(self, raw: exp.Expr) -> exp.Expr:
        if self.is_trimmed:
            return trimmed(raw, self.missing)
        return (
            sql.when(exp.Not(this=one_of(raw, self.missing)), raw) if self.missing else raw.copy()
        )
