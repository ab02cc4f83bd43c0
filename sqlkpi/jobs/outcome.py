"""What a run did."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

from sqlkpi.errors import Error
from sqlkpi.render.words import printable
from sqlkpi.results.base import Record, plain

ALERT_STATUS = 3


@dataclass(frozen=True)
class MarkedFinding:
    kind: str
    segment: str
    status: str
    since: dt.date


@dataclass(frozen=True)
class KpiOutcome:
    name: str
    kpi: str
    period: str | None
    """As `--after` takes it. None without a time column."""
    report: Path
    summary: tuple[str, ...]
    """The lines that a message holds."""
    alerts: tuple[str, ...]
    findings: tuple[MarkedFinding, ...]
    trained: bool = False
    files_scored: int | None = None


@dataclass(frozen=True, repr=False)
class Run:
    as_of: dt.date
    kpis: tuple[KpiOutcome, ...]
    files: int | None = None
    files_scanned: int | None = None
    """Both are None unless the source is files that are queried in place."""
    loaded: str | None = None
    delivered: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def alerts(self) -> list[str]:
        return [alert for each in self.kpis for alert in each.alerts]

    @property
    def exit_status(self) -> int:
        return ALERT_STATUS if self.alerts else 0

    def to_dict(self) -> Record:
        whole: Record = plain(self)
        return whole | {"alerts": self.alerts}

    def __repr__(self) -> str:
        lines = [line for each in self.kpis for line in (*each.summary, "")]
        if self.loaded:
            lines.append(self.loaded)
        if self.files is not None:
            noun = "file" if self.files == 1 else "files"
            lines.append(f"Scanned {self.files_scanned:,} of {self.files:,} {noun}.")
        lines += [f"Trained the model {each.name}." for each in self.kpis if each.trained]
        lines += [f"Wrote {each.report}" for each in self.kpis]
        lines += [f"Delivered {each}" for each in self.delivered]
        return "\n".join(map(printable, lines))


class DeliveryError(Error):
    """Everything was written, and a message did not go out."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run
