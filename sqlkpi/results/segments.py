"""The segments in which the KPI is best and worst."""

from dataclasses import dataclass

from sqlkpi.query.conditions import WhereWriter
from sqlkpi.results.base import Record, Result
from sqlkpi.spec.dimension import Dimension, Skipped
from sqlkpi.spec.segment import Segment

MEASURES = ("n", "kpi", "ci_low", "ci_high", "lift", "impact", "p_value")


@dataclass(frozen=True)
class Finding:
    segment: Segment
    n: float
    kpi: float
    ci_low: float | None
    ci_high: float | None
    lift: float | None
    impact: float
    """n x (kpi - the overall KPI): above 0 for a best segment, below for a worst."""
    p_value: float
    """Corrected for the search."""


@dataclass(frozen=True, kw_only=True)
class Segments(Result):
    verb = "segments"
    fields = ("segment", "where", *MEASURES)

    dimensions: tuple[Dimension, ...]
    """Those that were searched."""
    findings: tuple[Finding, ...]
    """Largest impact first, whatever its sign. They may overlap."""
    n: float
    overall: float | None
    """The KPI over all rows."""
    unlabelled: float = 0
    skipped: tuple[Skipped, ...] = ()

    @property
    def best(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.impact > 0]

    @property
    def worst(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.impact < 0]

    def records(self) -> list[Record]:
        where = WhereWriter(self.dimensions)
        return [
            {"segment": finding.segment, "where": where(finding.segment)}
            | {name: getattr(finding, name) for name in MEASURES}
            for finding in self.findings
        ]

    def summary(self) -> Record:
        by = [dimension.name for dimension in self.dimensions]
        beside = ("n", "overall", "unlabelled", "skipped")
        return {"by": by} | {key: getattr(self, key) for key in beside}
