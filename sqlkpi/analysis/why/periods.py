"""Settles which two periods are compared, and says where the data does not fill them."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.cells.reader import Reader
from sqlkpi.errors import listing
from sqlkpi.query.comparison import Clock
from sqlkpi.query.rows import Rows
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.period import DAY, YEARS, NoPeriodsError, Period, Timing, last_complete, midnight

Days = Mapping[dt.date, tuple[dt.timedelta, dt.timedelta]]
"""For each day with rows, the time without any at its start and at its end."""

_NEARBY = 14 * DAY
_HISTORY_DAYS = 6
_MOST_DAY_SLICES = 14
_SLICES = 8
_LEEWAY = dt.timedelta(minutes=5)


@dataclass(frozen=True)
class Comparison:
    clock: Clock
    before: Period
    after: Period
    slices: tuple[Period, ...]
    """The periods cut into parts, in order: how much the parts differ shows the noise. Single
    days have no such parts, so the days before them are added."""

    @property
    def periods(self) -> tuple[Period, Period]:
        return self.before, self.after

    @property
    def sides(self) -> list[exp.Expr]:
        """What tells each period's rows from the other's."""
        return [
            self.clock.apart(self.before, self.after),
            self.clock.apart(self.after, self.before),
        ]

    def without_history(self, query: exp.Select, rows: Rows) -> exp.Select:
        """For a query over the rows of all the slices."""
        if self.slices[0].start < min(self.before.start, self.after.start):
            query.where(rows.value(self.clock.during(*self.periods)), copy=False)
        return query

    def slices_in(self, period: Period) -> list[int]:
        return [
            at for at, each in enumerate(self.slices) if period.start <= each.start < period.end
        ]


def settle(reader: Reader, timing: Timing) -> Comparison:
    clock = Clock(*reader.time_column(), timing.calendar.timezone)
    periods, as_of = timing.given(), timing.as_of_day()
    if periods is None and as_of is not None:
        periods = last_complete(timing.calendar, as_of)
    days = _days(reader, clock, periods)
    before, after = periods or _latest(reader, timing.calendar, days)
    for period in (before, after):
        if not any(map(period.holds, days)):
            held = days or _days(reader, clock, None)
            raise NoPeriodsError(f"There are no rows in {period.label}. {_extent(held)}")
        _note_gaps(reader, period, days, is_stepped=_is_stepped(timing.calendar, days))
    return Comparison(clock, before, after, _slices(before, after))


def _days(reader: Reader, clock: Clock, periods: Sequence[Period] | None) -> Days:
    rows = reader.rows([clock.time])
    query = clock.days(rows)
    if periods is not None:
        # The days around them show when a day's rows usually begin and end.
        around = (Period(each.start - _NEARBY, each.end + DAY) for each in periods)
        query.where(rows.value(clock.during(*around)), copy=False)
    return {
        first.date(): (first - midnight(first.date()), DAY - (last - midnight(first.date())))
        for first, last in reader.engine.fetch(query)
        if isinstance(first, dt.datetime) and first.year in YEARS
    }


def _latest(reader: Reader, calendar: Calendar, days: Days) -> tuple[Period, Period]:
    if not days:
        raise NoPeriodsError(_extent(days))
    first, last = min(days), max(days)
    if _is_stepped(calendar, days):
        start, end = first, calendar.next_start(last)
    else:
        start = first + DAY if _is_cut_short(days, first, 0) else first
        end = last if _is_cut_short(days, last, 1) else last + DAY
    before, after = last_complete(calendar, end)
    if before.first_day < start:
        raise NoPeriodsError(
            f"There are no two complete {calendar.period}s to compare. {_extent(days)} "
            "Choose another --period, or give --before and --after."
        )
    if last > after.last_day:
        reader.note(
            f"The {calendar.period} that starts on {after.end.date()} is unfinished, "
            "so it is not compared."
        )
    return before, after


def _is_stepped(calendar: Calendar, days: Days) -> bool:
    """Whether each date stands for a whole week or month, as in an export by period."""
    is_coarse = calendar.period != "day" and len(days) > 1
    return is_coarse and all(calendar.start_of(day) == day for day in days)


def _is_cut_short(days: Days, day: dt.date, end: int) -> bool:
    """Whether the day's rows begin later (`end` 0) or stop earlier (1) than on nearby days."""
    usual = [gaps[end] for other, gaps in days.items() if DAY <= abs(other - day) <= _NEARBY]
    if not usual:
        return False
    # Few days say little of how far the next may stray.
    spread = (max(usual) - min(usual)) * (1 + 4 / len(usual))
    allowed = max(usual) + min(spread, max(usual) * 2) + _LEEWAY
    return days[day][end] > allowed


def _note_gaps(reader: Reader, period: Period, days: Days, *, is_stepped: bool) -> None:
    count = (period.last_day - period.first_day).days + 1
    empty = [day for at in range(count) if (day := period.first_day + at * DAY) not in days]
    if empty and not is_stepped:
        reader.note(
            f"{period.label} is incomplete: it has no rows on {len(empty)} of its {count} days "
            f"({listing(empty, 7)})."
        )
    for day, end, what in ((min(days), 0, "begin late"), (max(days), 1, "stop early")):
        if period.is_whole_days and period.holds(day) and _is_cut_short(days, day, end):
            reader.note(f"{period.label} is incomplete: the rows {what} on {day}.")


def _extent(days: Days) -> str:
    if not days:
        return "No row with a time matches."
    return f"The rows run from {min(days)} to {max(days)}."


def _slices(before: Period, after: Period) -> tuple[Period, ...]:
    longest = max(before.length, after.length)
    first, second = sorted((before, after), key=lambda period: period.start)
    if not (before.is_whole_days and after.is_whole_days):
        width = max(longest / _SLICES, dt.timedelta(seconds=1))
    elif longest == DAY:
        starts = (first.start - back * DAY for back in range(_HISTORY_DAYS, 0, -1))
        return (*(Period(start, start + DAY) for start in starts), first, second)
    else:
        width = DAY * math.ceil(longest.days / _MOST_DAY_SLICES)
    return tuple(
        Period(period.start + at * width, min(period.start + (at + 1) * width, period.end))
        for period in (first, second)
        for at in range(math.ceil(period.length / width))
    )
