"""Why the KPI moved between two periods."""

from dataclasses import dataclass
from typing import Literal

from sqlkpi.results.base import Record, Result, Table, spread
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.period import Period
from sqlkpi.spec.segment import Segment


@dataclass(frozen=True, kw_only=True)
class Cause:
    kind: Literal["rate", "mix"]
    """`rate`: the segment converts differently. `mix`: its share of the traffic moved."""
    segment: Segment
    where: str
    effect: float
    """Its part of the change, in the KPI's units."""
    kpi_before: float | None
    kpi_after: float | None
    """None in a period without rows."""
    share_before: float | None
    share_after: float | None
    p_value: float | None
    """Corrected for the search. None in a breakdown, which tests nothing."""
    n_before: float
    n_after: float


@dataclass(frozen=True, kw_only=True)
class Why(Result):
    verb = "why"
    fields = (
        *("kind", "segment", "where", "effect", "kpi_before", "kpi_after"),
        *("share_before", "share_after", "p_value", "n_before", "n_after"),
    )

    before: float | None
    after: float | None
    period_before: Period
    period_after: Period
    n_before: float
    n_after: float
    p_value: float = 1.0
    significant: bool = False
    """Whether the overall change is more than noise."""
    everywhere: bool = False
    """Whether most of the change is a shift that all segments share."""
    causes: tuple[Cause, ...] = ()
    """Largest effect first."""
    unlisted: int = 0
    """How many more causes were found than `--top` lets through."""
    breakdown: tuple[Cause, ...] = ()
    """If one was asked for: a rate and a mix effect for each segment, level by level. These are
    then the rows, and each level adds up to the change."""
    breakdown_by: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    @property
    def change(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before

    @property
    def unexplained(self) -> float | None:
        if self.change is None:
            return None
        return 0.0 if self.breakdown else self.change - sum(each.effect for each in self.causes)

    def records(self) -> list[Record]:
        records = [
            {name: getattr(each, name) for name in self.fields}
            for each in self.breakdown or self.causes
        ]
        if self.breakdown:
            return [{"depth": len(record["segment"]), **record} for record in records]
        return records

    def table(self) -> Table:
        fields = ("depth", *self.fields) if self.breakdown else self.fields
        return spread(self.records(), fields, self.breakdown_by)

    def summary(self) -> Record:
        keys = (
            *("before", "after", "change", "unexplained", "n_before", "n_after"),
            *("p_value", "significant", "everywhere", "skipped"),
        )
        periods = {"period_before": str(self.period_before), "period_after": str(self.period_after)}
        return periods | {key: getattr(self, key) for key in keys}
