"""The KPI, period by period."""

import datetime as dt
from dataclasses import dataclass
from typing import NamedTuple

from sqlkpi.results.base import Record, Result
from sqlkpi.spec.calendar import Calendar


class Point(NamedTuple):
    start: dt.date
    n: float
    kpi: float | None
    ci_low: float | None
    ci_high: float | None
    complete: bool
    """Whether the data covers the period from its first day to its last."""


@dataclass(frozen=True, kw_only=True)
class Trend(Result):
    verb = "trend"
    fields = Point._fields

    calendar: Calendar
    points: tuple[Point, ...]
    """Oldest first. A period without rows has no point."""
    first_day: dt.date
    last_day: dt.date
    undated: float = 0
    """Rows without a time, which are in no period."""

    def records(self) -> list[Record]:
        return [point._asdict() for point in self.points]

    def summary(self) -> Record:
        beside = ("first_day", "last_day", "undated")
        return {"period": self.calendar.period} | {key: getattr(self, key) for key in beside}
