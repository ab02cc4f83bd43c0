"""One file's rows as cells: grouped by the columns in play, with a count."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.query import names as sql
from sqlkpi.query.periods import period_start
from sqlkpi.sources.base import COPIES
from sqlkpi.sources.text import spellings
from sqlkpi.sources.text.calls import call, matches
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.column import ColumnType

# Only a valid time of day is cut off, so that 25:00 still meets the check that refuses it.
_MINUTES = r":[0-5]\d(:[0-5]\d(\.\d{1,6})?)?"
_CLOCK = rf"[ T]((1[0-2]|0?[1-9]){_MINUTES} ?[AaPp][Mm]|([01]?\d|2[0-3]){_MINUTES})$"


@dataclass(frozen=True)
class Clock:
    """A time column of which only the day is asked, so that one day's rows may share a cell.

    The cell keeps its latest time, which is of the column's own type and spelling.
    """

    name: str
    type: ColumnType
    """TEXT for cells as they are written."""
    timezone: str

    def day(self) -> exp.Expr:
        time, days = sql.column(self.name), Calendar("day", self.timezone)
        if self.type is not ColumnType.TEXT:
            return period_start(time, self.type, days)
        instant = call("try", sql.cast(time, "TIMESTAMPTZ"))
        local_day = sql.cast(period_start(instant, ColumnType.TIMESTAMPTZ, days), "TEXT")
        is_zoned = matches(time, spellings.ZONED_STAMP)
        return sql.when(
            is_zoned,
            call("coalesce", exp.DPipe(this=local_day, expression=sql.literal(" zoned")), time),
            call("regexp_replace", time, _CLOCK, " timed"),
        )


def cells_of(rows: exp.Select, names: Sequence[str], clock: Clock | None) -> exp.Select:
    """The columns `names` of `rows`, and COPIES."""
    values: dict[str, exp.Expr] = {name: sql.column(name) for name in names}
    keys = dict(values)
    if clock:
        values[clock.name], keys[clock.name] = call("max", values[clock.name]), clock.day()
    selected = [sql.named(node, name) for name, node in values.items()]
    count = sql.named(call("count", exp.Star()), COPIES)
    query = exp.select(*selected, count, copy=False).from_(rows.subquery("file"), copy=False)
    return query.group_by(*keys.values(), copy=False)
