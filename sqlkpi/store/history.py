"""What runs remember: themselves, their findings and their messages."""

import datetime as dt
from dataclasses import dataclass

from sqlkpi.store.ledger import Ledger


@dataclass(frozen=True)
class RunRecord:
    """One for each KPI of each run."""

    started_at: dt.datetime
    seconds: float
    name: str
    status: str
    """`ok`, `alert` or `failed`."""
    message: str
    """The alerts that fired, or the error."""
    as_of: dt.date
    period: dt.date | None = None
    """The first day of the period that was explained. None if the run did not get that far."""
    last_day: dt.date | None = None
    """Of the data that was used."""
    is_past: bool = False
    """Whether it redid a period, and left the present's tables alone."""
    files_scanned: int | None = None
    report: str | None = None
    trained: str | None = None
    """If it stored a model, a digest of the settings that it was trained with."""


@dataclass(frozen=True)
class FindingRecord:
    name: str
    period: dt.date
    kind: str
    segment: str
    status: str
    """`new`, `ongoing` or `resolved`."""
    since: dt.date
    """The period in which it was new."""
    settings: str
    """A digest of the KPI's definition. Findings under another one are not compared."""
    where: str = ""
    level_before: float | None = None
    level_after: float | None = None
    """For a cause: the segment's KPI, or its share, on either side of the change."""


@dataclass(frozen=True)
class DeliveryRecord:
    name: str
    period: dt.date
    target: str
    """A digest of the address as the configuration writes it."""
    topics: str
    """What the message tells, one to a line: the report, and each alert."""
    title: str
    body: str
    is_alert: bool
    delivered_at: dt.datetime | None = None
    """None while the message waits to be sent."""


RUNS = Ledger("_sqlkpi_runs", RunRecord, "Each run of each KPI.")
FINDINGS = Ledger("_sqlkpi_findings", FindingRecord, "Each period's findings and their status.")
DELIVERIES = Ledger("_sqlkpi_deliveries", DeliveryRecord, "Messages sent, and those still to send.")
