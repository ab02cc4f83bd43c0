"""The two stretches of time that `why` compares."""

import datetime as dt
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from sqlkpi.errors import UsageError
from sqlkpi.spec.calendar import Calendar

DAY = dt.timedelta(days=1)
TICK = dt.timedelta(microseconds=1)
# Leaves room to step back and forth by periods without leaving the calendar.
YEARS = range(2, 9999)


class NoPeriodsError(UsageError):
    """The data does not hold the two periods to compare."""


@dataclass(frozen=True)
class Period:
    """`start <= time < end`, on the wall clock."""

    start: dt.datetime
    end: dt.datetime

    @property
    def length(self) -> dt.timedelta:
        return self.end - self.start

    @property
    def is_whole_days(self) -> bool:
        return self.start.time() == self.end.time() == dt.time()

    @property
    def first_day(self) -> dt.date:
        return self.start.date()

    @property
    def last_day(self) -> dt.date:
        return (self.end - TICK).date()

    def holds(self, day: dt.date) -> bool:
        return self.first_day <= day <= self.last_day

    def __str__(self) -> str:
        """As --before and --after take it."""
        if self.is_whole_days:
            return f"{self.first_day}..{self.last_day}"
        return f"{self.start}..{self.end - TICK}"

    @property
    def label(self) -> str:
        """For people."""
        return " to ".join(dict.fromkeys(str(self).split("..")))


@dataclass(frozen=True)
class Timing:
    """What was said about time: two ranges, or a calendar and the day to look back from."""

    calendar: Calendar = field(default_factory=Calendar)
    before: str | None = None
    after: str | None = None
    as_of: str | dt.date | None = None

    def given(self) -> tuple[Period, Period] | None:
        """`after` alone is compared with as long a stretch just before it."""
        if self.after is None:
            if self.before is not None:
                raise UsageError("--before needs --after, the period to compare it with.")
            return None
        after = parse_period(self.after, "--after", self.calendar.timezone)
        if self.before is None:
            if not after.is_whole_days or after.length > after.start - dt.datetime.min:
                raise UsageError("This --after needs --before, the period to compare it with.")
            return Period(after.start - after.length, after.start), after
        before = parse_period(self.before, "--before", self.calendar.timezone)
        if before.start < after.end and after.start < before.end:
            raise UsageError(
                f"--before {before} and --after {after} overlap. A range includes both its ends."
            )
        return before, after

    def as_of_day(self) -> dt.date | None:
        if self.as_of is None:
            return None
        return _moment(str(self.as_of), "--as-of", self.calendar.timezone).start.date()


def midnight(day: dt.date) -> dt.datetime:
    return dt.datetime.combine(day, dt.time())


def last_complete(calendar: Calendar, as_of: dt.date) -> tuple[Period, Period]:
    """The last period that is over when the day `as_of` begins, after the one before it."""
    end = calendar.start_of(as_of)
    middle = calendar.start_of(end - DAY)
    start = calendar.start_of(middle - DAY)
    return Period(midnight(start), midnight(middle)), Period(midnight(middle), midnight(end))


def parse_period(text: str, option: str, timezone: str = "UTC") -> Period:
    """`A..B` includes both ends, and a date covers its whole day. `A` alone is `A..A`."""
    first, dots, last = str(text).partition("..")
    start = _moment(first, option, timezone).start
    end = _moment(last if dots else first, option, timezone).end
    if end <= start:
        raise UsageError(f"{option} {text} ends before it starts.")
    return Period(start, end)


def _moment(text: str, option: str, timezone: str) -> Period:
    text = text.strip()
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.year not in YEARS:
        example = "2026-03-16" if option == "--as-of" else "2026-03-02..2026-03-08"
        raise UsageError(
            f"{option} cannot read {text!r} as a date or time. Write it as in {option} {example}."
        )
    if moment.tzinfo is not None:
        moment = moment.astimezone(ZoneInfo(timezone)).replace(tzinfo=None)
    is_date = len(text) <= len("2026-03-02")
    return Period(moment, moment + (DAY if is_date else TICK))
