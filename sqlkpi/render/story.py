"""What a report opens and ends with. It holds users' text as it is: escape it for the page."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlkpi.render import sentences, words
from sqlkpi.render.captions import gain_verdict, skipped_notes
from sqlkpi.render.phrases import counted, days, kpi_name, period, period_from, signed, size, value
from sqlkpi.results.explorer import ROOT
from sqlkpi.results.report import FindingName, Report
from sqlkpi.results.segments import Finding
from sqlkpi.results.trend import Point as TrendPoint
from sqlkpi.results.why import Cause
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.segment import Segment, segment_label

_MOST_CAUSES = 5
_FINDINGS = {
    "rate up": "the rise in {}",
    "rate down": "the fall in {}",
    "mix up": "the shift in the traffic of {}",
    "mix down": "the shift in the traffic of {}",
    "high": "{} as a high segment",
    "low": "{} as a low segment",
}


class Point(NamedTuple):
    """A sentence of the opening, parted after the segment that it is about."""

    segment: Segment
    rest: str
    raises_kpi: bool
    status: str | None


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""


def headline(report: Report) -> str:
    name, why, overall = kpi_name(report.kpi), report.why, report.overall
    if overall is None:
        return "There are too few rows to report on"
    if last := _last_two(report):
        before, after = (words.kpi_value(report.kpi, point.kpi) for point in last)
        return (
            f"{name} stayed at {after}"
            if before == after
            else f"{name} went from {before} to {after}"
        )
    if why is None or why.before is None or why.after is None:
        if overall.kpi is None:
            return f"{name} has no value"
        return f"{name} is {words.kpi_value(report.kpi, overall.kpi)}"
    before, after = (words.kpi_value(report.kpi, each) for each in (why.before, why.after))
    if not why.significant:
        return f"{name} is {after}, with no clear change from {before}"
    return f"{name} {'rose' if why.after > why.before else 'fell'} from {before} to {after}"


def lead(report: Report) -> str:
    if report.overall is None:
        return f"A report shows no group of fewer than {words.number(max(report.min_n, 1))} rows."
    if why := report.why:
        verdict = sentences.verdict(why)
        periods = f"{period(why.period_after)} with {period(why.period_before)}"
        return f"Comparing {periods}, {verdict[0].lower()}{verdict[1:]}"
    if report.trend and (last := _last_two(report)):
        before, after = (period_from(report.trend.calendar, point.start) for point in last)
        return (
            f"That compares {after} with {before}. As this KPI does not add up, the change is "
            "not tested or traced to causes."
        )
    if report.gain:
        return gain_verdict(report.gain)
    return _leader(report) or f"It is taken over {size(report.kpi, report.overall.n)}."


def points(report: Report) -> list[Point]:
    """The causes of the change, or without one the segment that stands out most each way."""

    def point(found: Cause | Finding, sentence: str, size: float) -> Point:
        rest = sentence.removeprefix(segment_label(found.segment))
        rest = rest.replace(" -", " −").replace(" pp", " points")
        return Point(found.segment, rest, size > 0, report.statuses.get(FindingName.of(found)))

    if why := report.why:
        causes = why.causes[:_MOST_CAUSES]
        return [point(each, sentences.cause_sentence(why, each), each.effect) for each in causes]
    found = [*report.segments.best[:1], *report.segments.worst[:1]] if report.segments else []
    return [point(each, _segment_sentence(report, each), each.impact) for each in found]


def provenance(report: Report) -> str:
    trend = report.trend
    return f"{report.source} · {days(trend.first_day, trend.last_day)}" if trend else report.source


def figures(report: Report) -> list[Figure]:
    kpi, why, overall = report.kpi, report.why, report.overall
    if overall is None:
        return []
    whole = words.kpi_value(kpi, overall.kpi)
    if why is None:
        interval = words.interval(kpi, overall.ci_low, overall.ci_high)
        return [
            Figure("Overall", whole, interval and f"95% interval {interval}"),
            Figure("Based on", words.number(overall.n), counted(kpi)),
        ]
    relative = ""
    if why.change and why.before and why.before > 0:
        direction = "higher" if why.change > 0 else "lower"
        relative = f"{words.percent(abs(why.change) / why.before, 1)} {direction}"
    return [
        Figure(period(why.period_after), words.kpi_value(kpi, why.after), size(kpi, why.n_after)),
        Figure("Change", signed(kpi, why.change), relative),
        Figure("All the data", whole, size(kpi, overall.n)),
    ]


def lingering(report: Report) -> str:
    """Earlier findings that did not move again in this period, but have not gone back either."""
    shown = set(report.findings())
    return _listed("Still ongoing", [name for name in report.statuses if name not in shown])


def resolved(report: Report) -> str:
    return _listed("Resolved since the last period", report.resolved)


def notes(report: Report) -> list[str]:
    told = [f"Only rows where {condition} are counted." for condition in report.filters]
    told += report.notes
    told += skipped_notes(report.skipped)
    if report.min_n > 1:
        told.append(f"No group of fewer than {size(report.kpi, report.min_n)} is shown or named.")
    return told


def _listed(heading: str, names: Sequence[FindingName]) -> str:
    told = [_FINDINGS.get(name.kind, "{}").format(name.segment) for name in names]
    return f"{heading}: {'; '.join(told)}." if told else ""


def _segment_sentence(report: Report, found: Finding) -> str:
    kpi, overall = report.kpi, report.overall
    assert overall is not None
    share = f"{words.percent(found.n / overall.n, 0)} of {counted(kpi)}"
    if found.n < overall.n / 100:
        share = size(kpi, found.n)
    side = "high" if found.impact > 0 else "low"
    return f" is {side}, at {words.kpi_value(kpi, found.kpi)}, and makes up {share}."


def _last_two(report: Report) -> Sequence[TrendPoint]:
    """The last complete periods, for a KPI that `why` does not serve."""
    if report.trend is None or report.kpi.kind is not KpiKind.AGGREGATE:
        return ()
    return last if len(last := [p for p in report.trend.points if p.complete][-2:]) == 2 else ()


def _leader(report: Report) -> str:
    """For a KPI that cannot be tested: the highest value of the first dimension."""
    explorer = report.explorer
    if explorer is None or ROOT not in explorer.splits:
        return ""
    split = explorer.splits[ROOT][0]
    kpis = (explorer.nodes[child].kpi for child in split.children)
    known = [(kpi, found) for kpi, found in zip(kpis, split.values, strict=True) if kpi is not None]
    if not known:
        return ""
    highest, found = max(known, key=lambda each: each[0])
    name = explorer.dimensions[split.dimension]
    return (
        f"By {name}, it is highest for {value(found)}, at {words.kpi_value(report.kpi, highest)}."
    )
