"""Line charts, laid out in percent of the plot so that they fit any width without a script."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from sqlkpi.render import phrases, words
from sqlkpi.results.model_summary import ModelSummary
from sqlkpi.results.trend import Point, Trend
from sqlkpi.spec.kpi import KpiKind

_MOST_DOTS = 60
_MOST_DATES = 10
_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))

Place = tuple[float, float]


class Mark(NamedTuple):
    x: float
    y: float
    text: str
    style: str = ""


@dataclass
class Chart:
    description: str
    x_ticks: list[Mark]
    y_ticks: list[Mark]
    paths: dict[str, str]
    """By CSS class."""
    dots: list[Mark] = field(default_factory=list)
    labels: list[Mark] = field(default_factory=list)


class _Axis:
    """From round number to round number."""

    def __init__(self, values: Iterable[float], is_percent: bool) -> None:
        ends = sorted(values)
        low, high = ends[0], ends[-1]
        if high - low <= 1e-9 * abs(high):
            low, high = (min(low, 0), max(high, 0)) if high else (0, 1)
        power = 10 ** math.floor(math.log10((high - low) / 5))
        self._step = next(m * power for m in (1, 2, 5, 10) if m * power >= (high - low) / 5.001)
        first, last = math.floor(low / self._step + 1e-9), math.ceil(high / self._step - 1e-9)
        self.ticks: list[float] = [at * self._step for at in range(first, last + 1)]
        self._is_percent = is_percent

    def across(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)

    def x_ticks(self) -> list[Mark]:
        return [Mark(self.across(tick), 100, self._spelt(tick)) for tick in self.ticks]

    def y_ticks(self) -> list[Mark]:
        return [Mark(0, self.down(tick), self._spelt(tick)) for tick in self.ticks]

    def _spelt(self, tick: float) -> str:
        unit, suffix = next((each for each in _SUFFIXES if self._step >= each[0] / 10), (1, ""))
        if self._is_percent:
            unit, suffix = 0.01, "%"
        decimals = max(0, -math.floor(math.log10(self._step / unit) + 1e-9))
        return f"{tick / unit:,.{decimals}f}{suffix}" if tick else "0"


def trend_chart(trend: Trend) -> Chart | None:
    """None for fewer than two points. A line breaks where a period is missing."""
    kpi = trend.kpi
    values = {p: p.kpi for p in trend.points if p.kpi is not None and math.isfinite(p.kpi)}
    points = list(values)
    if len(points) < 2:
        return None
    bounds = {p: (p.ci_low, p.ci_high) for p in points if p.ci_low is not None and p.ci_high}
    ends = [end for p in bounds if p.complete for end in bounds[p] if end and math.isfinite(end)]
    has_no_level = kpi.kind in (KpiKind.SUM, KpiKind.AGGREGATE)
    axis = _Axis([*values.values(), *ends, *[0] * has_no_level], kpi.kind is KpiKind.RATE)
    first, span = points[0].start, points[-1].start - points[0].start
    x = {p: round(2 + 96 * ((p.start - first) / span), 2) for p in points}
    at = {p: (x[p], axis.down(values[p])) for p in points}
    steps = [(a, b) for a, b in pairwise(points) if trend.calendar.next_start(a.start) == b.start]
    joined = {p for step in steps for p in step}
    edges = {p: [(x[p], axis.down(end or 0)) for end in bounds[p]] for p in bounds}
    bands = [[*edges[a], *edges[b][::-1]] for a, b in steps if a in edges and b in edges]
    paths = {
        "band": _path(bands),
        "line": _path([at[a], at[b]] for a, b in steps if a.complete and b.complete),
        "unfinished": _path([at[a], at[b]] for a, b in steps if not (a.complete and b.complete)),
    }
    dots = [
        Mark(*at[p], _told(trend, p), "" if p.complete else "unfinished")
        for p in points
        if len(points) <= _MOST_DOTS or p not in joined or not p.complete
    ]
    last = next((p for p in reversed(points) if p.complete), points[-1])
    label = Mark(*at[last], words.kpi_value(kpi, last.kpi))
    description = f"{phrases.kpi_name(kpi)} by {trend.calendar.period}. {_told(trend, last)}."
    return Chart(description, _dates(trend, x), axis.y_ticks(), paths, dots, [label])


def calibration_chart(model: ModelSummary) -> Chart:
    pairs = [(band.predicted, band.observed) for band in model.bands]
    axis = _Axis([0, *(each for pair in pairs for each in pair)], model.kpi.kind is KpiKind.RATE)
    spell = partial(words.kpi_value, model.kpi)
    dots = [
        Mark(axis.across(x), axis.down(y), f"Predicted {spell(x)}, observed {spell(y)}")
        for x, y in pairs
    ]
    paths = {"reference": _path([[(0, 100), (100, 0)]])}
    return Chart("Observed against predicted", axis.x_ticks(), axis.y_ticks(), paths, dots)


def lift_chart(model: ModelSummary) -> Chart:
    reached = [(band.share, band.captured) for band in model.bands if band.captured is not None]
    across, up = _Axis([0, 1], True), _Axis([0, 1, *(y for _, y in reached)], True)
    dots = [
        Mark(across.across(x), up.down(y), f"The top {words.percent(x)} hold {words.percent(y)}")
        for x, y in reached
    ]
    start, end = (0.0, up.down(0)), (100.0, up.down(1))
    paths = {
        "reference": _path([[start, end]]),
        "line": _path([[start, *((dot.x, dot.y) for dot in dots), end]]),
    }
    return Chart("Outcomes reached by rank", across.x_ticks(), up.y_ticks(), paths, dots)


def _path(lines: Iterable[Sequence[Place]]) -> str:
    return "".join("M" + " ".join(f"{x:g},{y:g}" for x, y in line) for line in lines)


def _told(trend: Trend, point: Point) -> str:
    kpi, partly = trend.kpi, "" if point.complete else " (incomplete)"
    value, size = words.kpi_value(kpi, point.kpi), phrases.size(kpi, point.n)
    return f"{phrases.period_from(trend.calendar, point.start)}{partly}: {value}, from {size}"


def _dates(trend: Trend, x: dict[Point, float]) -> list[Mark]:
    """Counted back from the last period. A phone shows every other one."""
    says_year = trend.calendar.period == "month" or (trend.last_day - trend.first_day).days > 365
    marks: list[Mark] = []
    for point in reversed(x):
        if not marks or marks[-1].x - x[point] >= 100 / _MOST_DATES:
            day = "" if trend.calendar.period == "month" else f"{point.start.day} "
            year = f" ’{point.start:%y}" if says_year else ""
            style = "wide" if len(marks) % (3 if says_year else 2) else ""
            marks.append(Mark(x[point], 100, f"{day}{point.start:%b}{year}", style))
    return marks
