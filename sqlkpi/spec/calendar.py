"""How time is cut into days, weeks and months."""

import datetime as dt
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sqlkpi.errors import UsageError, suggest

PERIODS = ("day", "week", "month")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class Calendar:
    period: str = "week"
    timezone: str = "UTC"
    week_start: str = "monday"

    def __post_init__(self) -> None:
        if self.period not in PERIODS:
            raise UsageError(f"There is no period {self.period!r}. {suggest(self.period, PERIODS)}")
        if self.week_start.lower() not in WEEKDAYS:
            raise UsageError(f"--week-start takes a day. {suggest(self.week_start, WEEKDAYS)}")
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(
                f"There is no time zone {self.timezone!r}. Use a name such as Europe/Berlin."
            ) from None

    @property
    def first_weekday(self) -> int:
        """0 for Monday."""
        return WEEKDAYS.index(self.week_start.lower())

    def start_of(self, day: dt.date) -> dt.date:
        """The first day of the period that holds `day`."""
        if self.period == "week":
            return day - dt.timedelta((day.weekday() - self.first_weekday) % 7)
        return day.replace(day=1) if self.period == "month" else day

    def next_start(self, day: dt.date) -> dt.date:
        longest = {"day": 1, "week": 7, "month": 31}[self.period]
        return self.start_of(self.start_of(day) + dt.timedelta(longest))
