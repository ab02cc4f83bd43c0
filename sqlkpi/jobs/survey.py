"""What `init` learns from the data: the dimensions worth having, and the time column."""

from dataclasses import dataclass, replace

from sqlkpi.analysis.choosing import usable
from sqlkpi.analysis.tree import MEASURABLE, Pruning, grow
from sqlkpi.analysis.trend import trend
from sqlkpi.cells.dimensions import By
from sqlkpi.cells.question import ask
from sqlkpi.cells.scope import Scope
from sqlkpi.query.parse import split_list
from sqlkpi.results.tree import Node
from sqlkpi.results.trend import Trend
from sqlkpi.sources.text.dates import names_a_time
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.kpi import Kpi

# Each further dimension multiplies the cells that are kept for every file.
_MOST_DIMENSIONS = 6


@dataclass(frozen=True)
class Survey:
    kpi: Kpi
    whole: Node
    by: list[str]
    others: list[str]
    skipped: tuple[Skipped, ...]
    unit: str | None
    time: str | None
    days: Trend | None
    notes: tuple[str, ...]


def survey(scope: Scope, by: By | None, bins: int | None, timezone: str) -> Survey:
    scope = replace(scope, time=scope.time or _time_column(scope))
    with scope.asking() as reader:
        also = [reader.time] if reader.time else []
        question = ask(reader, scope.kpi_text(), by, bins=bins, also=also)
        question.kpi.require("run", *MEASURABLE)
        if by is None:
            question, scores = usable(question)
            ranked = sorted(scores.gains, key=lambda gain: -gain.adjusted_gain)
            names = [gain.dimension for gain in ranked]
            chosen, others = names[:_MOST_DIMENSIONS], names[_MOST_DIMENSIONS:]
        else:
            chosen, others = split_list(by, reader.names), []
        return Survey(
            kpi=question.kpi,
            whole=grow(question.about([]), Pruning(min_n=0)).nodes[0],
            by=chosen,
            others=others,
            skipped=question.skipped,
            unit=scope.unit or (question.unit.name if question.unit else None),
            time=scope.time,
            days=trend(question, Calendar("day", timezone)) if scope.time else None,
            notes=tuple(reader.notes),
        )


def _time_column(scope: Scope) -> str | None:
    """The only one. Among several, such as a visit's and a birthday, the user must say."""
    with scope.asking() as reader:
        columns = reader.use(optional=reader.names).columns
    times = [name for name, column in columns.items() if column.type.is_time]
    if len(times) > 1:
        times = list(filter(names_a_time, times))
    return times[0] if len(times) == 1 else None
