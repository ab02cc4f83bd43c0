"""Where a KPI stands in a period, and where the data ends."""

import datetime as dt
from itertools import pairwise

from sqlglot import exp

from sqlkpi.analysis.tree import Pruning, grow
from sqlkpi.analysis.trend import trend
from sqlkpi.api.dataset import Dataset
from sqlkpi.cells.question import ask
from sqlkpi.cells.reader import Reader
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import is_missing, literal
from sqlkpi.query.periods import period_start
from sqlkpi.results.tree import Node
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.period import Period


def before(visits: Dataset, as_of: dt.date, timezone: str) -> Dataset:
    """Without the rows from `as_of` on. Rows that have no time stay."""
    with visits.scope.asking() as reader:
        day = _day(reader, timezone)
    return visits.where(to_sql(is_missing(day).or_(day < literal(as_of))))


def last_day(visits: Dataset, timezone: str) -> dt.date | None:
    with visits.scope.asking() as reader:
        day = _day(reader, timezone)
        rows = reader.rows([day])
        found: dt.date | None = reader.fetch_one(rows.select(exp.Max(this=rows.value(day))))[0]
    return found


def level(visits: Dataset, period: Period | None, timezone: str) -> Node:
    """The KPI and its interval in `period`, or over all rows."""
    with visits.scope.asking() as reader:
        # Settled on all rows: one quiet week could make a rate look like a mean.
        question = ask(reader, visits.scope.kpi_text(), [])
        if period is not None:
            day = _day(reader, timezone)
            within = day >= literal(period.first_day), day <= literal(period.last_day)
            reader.filters = (*reader.filters, *within)
        return grow(question, Pruning(min_n=0)).nodes[0]


def earlier_changes(visits: Dataset, period: Period, calendar: Calendar) -> list[float]:
    """From each complete period before `period` to the next, oldest first."""
    with visits.scope.asking() as reader:
        found = trend(ask(reader, visits.scope.kpi_text(), []), calendar, period.first_day)
    values = [p.kpi for p in found.points if p.complete and p.kpi is not None] if found else []
    return [later - earlier for earlier, later in pairwise(values)]


def _day(reader: Reader, timezone: str) -> exp.Expr:
    return period_start(*reader.time_column(), Calendar("day", timezone))
