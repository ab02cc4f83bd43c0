"""Two periods side by side, as SQL."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from sqlglot import exp

from sqlkpi.query.conditions import all_of
from sqlkpi.query.grouping_sets import over
from sqlkpi.query.names import (
    as_own,
    cast,
    first_of,
    grouped,
    is_present,
    literal,
    or_zero,
    own,
    when,
)
from sqlkpi.query.periods import local_time
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import Terms, summed
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.period import DAY, TICK, Period

SIDES = ("before", "after")


@dataclass(frozen=True)
class Clock:
    """The time column. Tests compare it, unchanged, with constants: a scan can skip on those."""

    time: exp.Expr
    type: ColumnType
    timezone: str

    def during(self, *periods: Period) -> exp.Expr:
        first, *others = sorted(periods, key=lambda period: period.start)
        last = max(period.end for period in periods)
        tests = [self._since(first.start), self._until(last)]
        reached = first.end
        for period in others:
            if period.start > reached:
                tests.append(exp.or_(self._until(reached), self._since(period.start)))
            reached = max(reached, period.end)
        return all_of(tests)

    def apart(self, period: Period, other: Period) -> exp.Expr:
        """Holds in `period` and not in `other`."""
        return self._until(period.end) if period.start < other.start else self._since(period.start)

    def position(self, slices: Sequence[Period], first: int = 0) -> exp.Expr:
        """Which of the slices, given in order, holds the row. One of them must."""
        if len(slices) == 1:
            return literal(first)
        middle = len(slices) // 2
        earlier = self.position(slices[:middle], first)
        later = self.position(slices[middle:], first + middle)
        return when(self._until(slices[middle].start), earlier, later)

    def days(self, rows: Rows) -> exp.Select:
        """The first and the last moment of each day that has rows."""
        local = rows.value(local_time(self.time, self.type, self.timezone))
        ends = (cast(end(this=local.copy()), "TIMESTAMPNTZ") for end in (exp.Min, exp.Max))
        query = rows.select(*ends).where(is_present(rows.value(self.time)), copy=False)
        return query.group_by(cast(local, "DATE"), copy=False)

    def _since(self, moment: dt.datetime) -> exp.Expr:
        return exp.GTE(this=grouped(self.time), expression=self._constant(moment))

    def _until(self, moment: dt.datetime) -> exp.Expr:
        return exp.LT(this=grouped(self.time), expression=self._constant(moment))

    def _constant(self, moment: dt.datetime) -> exp.Expr:
        if self.type is ColumnType.DATE:
            return literal((moment - TICK + DAY).date())
        if self.type is ColumnType.TIMESTAMPTZ:
            return literal(moment.replace(tzinfo=ZoneInfo(self.timezone)).astimezone(dt.UTC))
        return literal(moment)


def side_names(sums: Sequence[str]) -> list[str]:
    """`n_before`, `n_after`, `total_before`, ..."""
    return [f"{name}_{side}" for name in sums for side in SIDES]


def paired_cells(
    rows: Rows, keys: Terms, terms: Terms, sides: Sequence[exp.Expr], *, group: bool = True
) -> exp.Select:
    """The rows grouped by `keys`, with each term's sum in each period.

    Without `group`, each row is a cell of its own.
    """
    parts = [
        when(rows.value(side), rows.term(term), literal(0))
        for term in terms.values()
        for side in sides
    ]
    sums = (exp.Sum(this=each) if group else each for each in parts)
    whole = (or_zero(each) for each in sums)
    query = rows.select(
        *(as_own(rows.value(key), name) for name, key in keys.items()),
        *map(as_own, whole, side_names(list(terms))),
    )
    if keys and group:
        query.group_by(*map(literal, range(1, len(keys) + 1)), copy=False)
    return query


def with_unit_pairs(
    unit_cells: exp.Select, keys: Sequence[str], sums: Sequence[str], leans: Mapping[int, float]
) -> exp.Select:
    """Sums the units away, and adds `pairs`: each row's other rows of the same unit.

    A pair within one period adds to the variance of a change, and a pair across the two takes
    from it. `leans` gives the rows of each `slice` their signed part in the change.
    """
    lean = first_of([(own("slice").eq(at), literal(each)) for at, each in leans.items()])
    leaning = exp.select(exp.Star(), as_own(lean, "lean")).from_(unit_cells.subquery("unit_cells"))
    of_unit = over(exp.Sum(this=own("n") * own("lean")), own("unit"))
    pairs = own("n") * own("lean") * (of_unit - own("lean"))
    paired = exp.select(
        exp.Star(), as_own(when(is_present(own("unit")), pairs, literal(0)), "pairs")
    ).from_(leaning.subquery("leaning", copy=False))
    query = exp.select(*map(own, keys), *summed([*sums, "pairs"]))
    query.from_(paired.subquery("paired", copy=False), copy=False)
    return query.group_by(*map(own, keys), copy=False)
