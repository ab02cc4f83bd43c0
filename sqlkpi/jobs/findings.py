"""Marks each finding new, ongoing or resolved since the period before."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlkpi.results.report import FindingName, Report
from sqlkpi.results.tree import Node
from sqlkpi.results.why import Cause
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.store.history import FindingRecord

# After this many periods a change is how things are, and no longer news.
_LONGEST_ONGOING = 8


@dataclass(frozen=True)
class Memory:
    name: str
    period: dt.date
    settings: str
    calendar: Calendar
    level_of: Callable[[str | None], Node]
    """The figures in this period of the rows that meet a condition, or of all."""

    def marked(self, report: Report, earlier: Sequence[FindingRecord]) -> list[FindingRecord]:
        """`earlier` are the records of the last period that was run before this one."""
        unresolved = {
            FindingName(each.kind, each.segment): each
            for each in earlier
            if each.status != "resolved" and each.settings == self.settings
        }
        found = {name: self._new(name) for name in report.findings()}
        is_sum = report.kpi.kind is KpiKind.SUM
        for cause in report.why.causes if report.why else ():
            name = FindingName.of(cause)
            # A recovery is news once. It is what it undoes that was being followed.
            if _opposite(name) not in unresolved:
                found[name] = _followed(found[name], cause, is_sum)
        for name, old in unresolved.items():
            carried = replace(old, period=self.period, status="ongoing")
            if name in found:
                found[name] = carried
            elif old.level_before is None or old.level_after is None:
                if name.kind in ("high", "low"):
                    found[name] = replace(carried, status="resolved")
            elif self._is_back(old, old.level_before, old.level_after, is_sum):
                found[name] = replace(carried, status="resolved")
            elif not self._is_old(old):
                found[name] = carried
        return list(found.values())

    def _new(self, name: FindingName) -> FindingRecord:
        return FindingRecord(self.name, self.period, *name, "new", self.period, self.settings)

    def _is_back(self, old: FindingRecord, before: float, after: float, is_sum: bool) -> bool:
        """A drop that lasts is no change from one week to the next, and still not resolved."""
        node = self.level_of(old.where)
        if is_sum:
            now: float | None = node.kpi or 0
        elif old.kind.startswith("mix"):
            now = node.n / whole if (whole := self.level_of(None).n) else None
        else:
            now = node.kpi
        return now is None or abs(now - before) < abs(now - after)

    def _is_old(self, old: FindingRecord) -> bool:
        end = old.since
        for _ in range(_LONGEST_ONGOING):
            end = self.calendar.next_start(end)
        return self.period >= end


def with_marks(report: Report, records: Sequence[FindingRecord]) -> Report:
    marks = {FindingName(each.kind, each.segment): each.status for each in records}
    return replace(
        report,
        statuses={
            name: "new" if status == "new" else "ongoing"
            for name, status in marks.items()
            if status != "resolved"
        },
        resolved=tuple(name for name, status in marks.items() if status == "resolved"),
    )


def _followed(record: FindingRecord, cause: Cause, is_sum: bool) -> FindingRecord:
    if not cause.where:
        return record
    if is_sum:
        before, after = cause.kpi_before or 0, cause.kpi_after or 0
        return replace(record, where=cause.where, level_before=before, level_after=after)
    shares, rates = (cause.share_before, cause.share_after), (cause.kpi_before, cause.kpi_after)
    levels = shares if cause.kind == "mix" else rates
    return replace(record, where=cause.where, level_before=levels[0], level_after=levels[1])


def _opposite(name: FindingName) -> FindingName:
    kind, direction = name.kind.split()
    return name._replace(kind=f"{kind} {'down' if direction == 'up' else 'up'}")
