"""One file's rows as cells: grouped by the columns in play, with a count."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.query import names as sql
from sqlkpi.query.calls import call, matches
from sqlkpi.query.periods import period_start
from sqlkpi.sources.base import COPIES
from sqlkpi.sources.files.scan import Scan
from sqlkpi.sources.text import spellings
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.column import ColumnType

# Only a valid time of day is cut off, so that 25:00 still meets the check that refuses it.
_MINUTES = r":[0-5]\d(:[0-5]\d(\.\d{1,6})?)?"
_CLOCK = rf"[ T]((1[0-2]|0?[1-9]){_MINUTES} ?[AaPp][Mm]|([01]?\d|2[0-3]){_MINUTES})$"
_CLOCK_FORMATS = [
    f"{hour}:%M{seconds}{half}"
    for hour, half in (("%H", ""), ("%I", "%p"))
    for seconds in (":%S", "", ":%S.%f")
]


@dataclass(frozen=True)
class Clock:
    """A time column of which only the day is asked, and when each day's rows begin and end."""

    name: str
    type: ColumnType
    """TEXT for cells as they are written."""
    timezone: str

    def days(self) -> list[exp.Expr]:
        """Training splits by the day in UTC, and all else by the local one."""
        time = sql.column(self.name)
        calendars = [Calendar("day", zone) for zone in dict.fromkeys([self.timezone, "UTC"])]
        if self.type is not ColumnType.TEXT:
            return [period_start(time, self.type, each) for each in calendars]
        instant = self._instant()
        written = sql.when(sql.is_missing(instant), call("regexp_replace", time, _CLOCK, " timed"))
        return [written, *(period_start(instant, ColumnType.TIMESTAMPTZ, c) for c in calendars)]

    def order(self) -> exp.Expr:
        """Sorts one day's rows by time."""
        time = sql.column(self.name)
        if self.type is not ColumnType.TEXT:
            return time
        clock = call("replace", call("regexp_extract", time, _CLOCK, 1), " ", "")
        moments = self._instant(), call("try_strptime", clock, _CLOCK_FORMATS)
        return call("coalesce", *(call("epoch_us", each) for each in moments), 0)

    def _instant(self) -> exp.Expr:
        time = sql.column(self.name)
        return sql.when(
            matches(time, spellings.ZONED_STAMP), call("try", sql.cast(time, "TIMESTAMPTZ"))
        )


def cells_of(rows: exp.Select, names: Sequence[str], clock: Clock | None) -> exp.Select:
    """The columns `names` of `rows`, and COPIES."""
    count = sql.named(call("count", exp.Star()), COPIES)
    cells = exp.select(*map(sql.column, names), count, copy=False)
    cells.from_(rows.subquery("file", copy=False), copy=False)
    cells.group_by(*map(sql.column, names), copy=False)
    return _by_day(cells, names, clock) if clock else cells


def _by_day(cells: exp.Select, names: Sequence[str], clock: Clock) -> exp.Select:
    """Of rows that differ only in their time of day, the first keeps its own and the rest get
    the last one's. So every time that is left is one that the file holds."""
    others = [sql.column(name) for name in names if name != clock.name]
    first, last, total = (sql.own(f"_sqlkpi_{name}") for name in ("first", "last", "total"))
    days = exp.select(
        *others,
        sql.as_own(call("arg_min", sql.column(clock.name), clock.order()), first.name),
        sql.as_own(call("arg_max", sql.column(clock.name), clock.order()), last.name),
        sql.as_own(sql.cast(call("sum", sql.column(COPIES)), "BIGINT"), total.name),
    )
    days = days.from_(cells.subquery("cells", copy=False)).group_by(*others, *clock.days())

    def both_or_one(both: list[object], one: exp.Expr) -> exp.Expr:
        listed = sql.when(first.neq(last), call("list_value", *both), call("list_value", one))
        return call("unnest", listed)

    values: dict[str, exp.Expr] = {name: sql.column(name) for name in names}
    values |= {
        clock.name: both_or_one([first, last], last),
        COPIES: both_or_one([1, total - 1], total),
    }
    return Scan(days.subquery("days", copy=False), {}).select(values)
