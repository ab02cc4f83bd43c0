"""What earlier runs left behind, and where this run stands among them."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlkpi.spec.model import TreeModel
from sqlkpi.store.database import Database
from sqlkpi.store.history import FINDINGS, RUNS, FindingRecord, RunRecord
from sqlkpi.store.models import find_model


@dataclass(frozen=True)
class Past:
    runs: Sequence[RunRecord]
    """Those of these KPIs that wrote their results, oldest first."""
    findings: Sequence[FindingRecord]
    models: Mapping[str, TreeModel | None]

    @classmethod
    def read(cls, database: Database, names: Sequence[str]) -> "Past":
        runs = [each for each in RUNS.read(database) if each.name in names and each.period]
        runs.sort(key=lambda each: each.started_at)
        models = {name: find_model(database, name) for name in names}
        return cls(runs, FINDINGS.read(database), models)

    def has_passed(self, as_of: dt.date) -> bool:
        """Whether the present's tables rest on rows that a run as of this day must not see."""
        present = {each.name: each.last_day for each in self.runs if not each.is_past}
        return any(day is not None and day >= as_of for day in present.values())

    def findings_before(self, name: str, period: dt.date) -> list[FindingRecord]:
        periods = (each.period for each in self.runs if each.name == name and each.period)
        last = max((each for each in periods if each < period), default=None)
        return [each for each in self.findings if (each.name, each.period) == (name, last)]

    def last_training(self, name: str) -> RunRecord | None:
        return next((e for e in reversed(self.runs) if e.name == name and e.trained), None)


@dataclass(frozen=True)
class Moment:
    started_at: dt.datetime
    as_of: dt.date
    is_past: bool
