"""All that a report shows. It holds nothing that may not be passed around."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlkpi.results.base import Record, Result
from sqlkpi.results.explorer import ROOT, Explorer, Figures
from sqlkpi.results.gain import Gain
from sqlkpi.results.model_summary import ModelSummary
from sqlkpi.results.segments import Finding, Segments
from sqlkpi.results.trend import Trend
from sqlkpi.results.why import Cause, Why
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.segment import segment_label

PARTS = ("trend", "why", "explorer", "gain", "segments", "model")
Status = Literal["new", "ongoing"]


class FindingName(NamedTuple):
    """What a finding is known by from one report to the next: two texts, fit to be stored."""

    kind: str
    """For a cause: `rate up`, `rate down`, `mix up` or `mix down`, by its effect on the KPI.
    For a segment: `high` or `low`."""
    segment: str

    @classmethod
    def of(cls, found: Cause | Finding) -> "FindingName":
        label = segment_label(dict(sorted(found.segment.items())))
        if isinstance(found, Cause):
            return cls(f"{found.kind} {'up' if found.effect > 0 else 'down'}", label)
        return cls("high" if found.impact > 0 else "low", label)


@dataclass(frozen=True, kw_only=True)
class Report(Result):
    """A part that does not apply is None. With fewer than `min_n` rows in all, every part is."""

    verb = "report"
    fields = Explorer.fields

    title: str | None
    source: str
    """Its name, without folders or passwords."""
    min_n: float
    dialect: str = "duckdb"
    filters: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    trend: Trend | None = None
    why: Why | None = None
    explorer: Explorer | None = None
    gain: Gain | None = None
    segments: Segments | None = None
    model: ModelSummary | None = None

    # What only a run that remembers can know. It sets them with `dataclasses.replace`.
    statuses: Mapping[FindingName, Status] = field(default_factory=dict)
    resolved: tuple[FindingName, ...] = ()
    """Findings of the last period that are gone."""
    alerts: tuple[str, ...] = ()
    """A sentence for each alert that fired."""

    @property
    def overall(self) -> Figures | None:
        return self.explorer.nodes[ROOT] if self.explorer else None

    def findings(self) -> list[FindingName]:
        causes = self.why.causes if self.why else ()
        segments = self.segments.findings if self.segments else ()
        return [*map(FindingName.of, causes), *map(FindingName.of, segments)]

    def parts(self) -> dict[str, Result]:
        return {name: part for name in PARTS if (part := getattr(self, name)) is not None}

    def records(self) -> list[Record]:
        return self.explorer.records() if self.explorer else []

    def summary(self) -> Record:
        about = {key: getattr(self, key) for key in ("title", "source", "min_n", "skipped")}
        parts = {name: part.to_dict() for name, part in self.parts().items() if name != "explorer"}
        marks = [*self.statuses.items(), *((name, "resolved") for name in self.resolved)]
        findings = [{**name._asdict(), "status": status} for name, status in marks]
        return about | parts | {"findings": findings, "alerts": self.alerts}
