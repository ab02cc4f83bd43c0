"""Time columns as local times and periods, whatever zone the machine or server is in."""

from sqlglot import exp

from sqlkpi.query.names import cast, grouped, literal
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.column import ColumnType


def local_time(time: exp.Expr, time_type: ColumnType, timezone: str) -> exp.Expr:
    """What the wall clock showed. Dates, and timestamps without a zone, are never shifted."""
    if time_type is ColumnType.TIMESTAMPTZ:
        return exp.Paren(this=exp.AtTimeZone(this=grouped(time), zone=literal(timezone)))
    return time.copy()


def period_start(time: exp.Expr, time_type: ColumnType, calendar: Calendar) -> exp.Expr:
    """The date on which each row's period begins."""
    day: exp.Expr = cast(local_time(time, time_type, calendar.timezone), "DATE")
    if calendar.period == "day":
        return day
    # Engines start weeks on Monday, so shift other weeks there and back.
    shift = calendar.first_weekday if calendar.period == "week" else 0
    if shift:
        day = exp.Sub(this=day, expression=literal(shift))
    start = cast(exp.TimestampTrunc(this=day, unit=exp.var(calendar.period.upper())), "DATE")
    return exp.Add(this=start, expression=literal(shift)) if shift else start
