"""The KPI by period: a tree of one level."""

import datetime as dt

from sqlglot import exp

from sqlkpi.analysis.tree import Pruning, grow
from sqlkpi.cells.question import Question
from sqlkpi.query.periods import period_start
from sqlkpi.results.trend import Point, Trend
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension

_DAY = dt.timedelta(1)


def trend(question: Question, calendar: Calendar, as_of: dt.date | None = None) -> Trend | None:
    """None where no row has a time. A period is over if it ends before `as_of`, or the data do."""
    reader = question.reader
    time, time_type = reader.time_column()
    day = period_start(time, time_type, Calendar("day", calendar.timezone))
    days = reader.rows([day])
    ends = (end(this=days.value(day)) for end in (exp.Min, exp.Max))
    first_day, last_day = reader.fetch_one(days.select(*ends))
    if first_day is None:
        return None
    periods = Dimension(calendar.period, period_start(time, time_type, calendar), ColumnType.DATE)
    tree = grow(question.about([periods]), Pruning(min_n=0))
    by_start = {node.segment[periods.name]: node for node in tree.nodes[1:]}
    undated = by_start.pop(None, None)
    end = as_of or last_day + _DAY
    points = [
        Point(
            start,
            *(node.n, node.kpi, node.ci_low, node.ci_high),
            complete=first_day <= start and calendar.next_start(start) <= end,
        )
        for start, node in by_start.items()
        if isinstance(start, dt.date)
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
