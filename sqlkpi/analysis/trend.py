"""The KPI by period: a tree of one level."""

import datetime as dt

from sqlglot import exp

from sqlkpi.analysis.tree import Pruning, grow
from sqlkpi.cells.question import Question
from sqlkpi.query.names import count_distinct, literal
from sqlkpi.query.periods import period_start
from sqlkpi.results.trend import Point, Trend
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.period import DAY, YEARS

# Dates such as 9999-12-31 stand for "none" or "never".
_CALENDAR = dt.date(YEARS[0], 1, 1), dt.date(YEARS[-1], 1, 1)


def trend(question: Question, calendar: Calendar, as_of: dt.date | None = None) -> Trend | None:
    """None where no row has a time. No period that reaches `as_of` is complete."""
    reader = question.reader
    time, time_type = reader.time_column()
    day = period_start(time, time_type, Calendar("day", calendar.timezone))
    days = reader.rows([day])
    ends = (end(this=days.value(day)) for end in (exp.Min, exp.Max))
    in_calendar = days.value(day).between(literal(_CALENDAR[0]), literal(_CALENDAR[1]))
    extent = days.select(*ends, count_distinct(days.value(day))).where(in_calendar)
    first_day, last_day, day_count = reader.fetch_one(extent)
    if first_day is None:
        return None
    periods = Dimension(calendar.period, period_start(time, time_type, calendar), ColumnType.DATE)
    tree = grow(question.about([periods]), Pruning(min_n=0))
    by_start = {node.segment[periods.name]: node for node in tree.nodes[1:]}
    undated = by_start.pop(None, None)
    starts = [s for s in by_start if isinstance(s, dt.date) and _CALENDAR[0] <= s <= last_day]
    # In an export by week or month, one date stands for the whole period.
    is_stepped = day_count == len(starts) > 1 and {first_day, last_day} <= by_start.keys()
    end = min(as_of or dt.date.max, calendar.next_start(last_day) if is_stepped else last_day + DAY)
    points = [
        Point(
            start,
            *(node.n, node.kpi, node.ci_low, node.ci_high),
            complete=first_day <= start and calendar.next_start(start) <= end,
        )
        for start in starts
        for node in [by_start[start]]
    ]
    return Trend(
        kpi=question.kpi,
        calendar=calendar,
        points=tuple(sorted(points)),
        first_day=first_day,
        last_day=last_day,
        undated=undated.n if undated else 0,
        queries=tree.queries,
    )
