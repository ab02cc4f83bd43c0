"""A report in a few lines of plain text, for the terminal and for messages."""

import datetime as dt
from collections.abc import Sequence

from sqlkpi.jobs.alerts import Alert
from sqlkpi.jobs.outbox import REPORT
from sqlkpi.render import story
from sqlkpi.render.phrases import kpi_name
from sqlkpi.render.words import printable
from sqlkpi.results.report import Report
from sqlkpi.spec.period import Period
from sqlkpi.spec.segment import segment_label
from sqlkpi.store.history import DeliveryRecord, FindingRecord


def summary(report: Report, findings: Sequence[FindingRecord]) -> tuple[str, ...]:
    lines = [f"Alert: {alert}" for alert in report.alerts]
    lines += [f"{story.headline(report)}.", story.lead(report)]
    lines += [
        f"- {(point.status or 'new').capitalize()}: {segment_label(point.segment)}{point.rest}"
        for point in story.points(report)
    ]
    shown = set(report.findings())
    for each in findings:
        if each.status == "ongoing" and (each.kind, each.segment) not in shown:
            what = "share of traffic" if each.kind.startswith("mix") else "KPI"
            lines.append(
                f"- Ongoing: {each.segment} has not gone back to the {what} it had before "
                f"{each.since}."
            )
    # A line break in a value would otherwise pass for a line of ours.
    return tuple(printable(line) for line in [*lines, story.resolved(report)] if line)


def news(
    name: str,
    start: dt.date,
    period: Period | None,
    report: Report,
    lines: Sequence[str],
    alerts: Sequence[Alert],
) -> DeliveryRecord:
    """The title holds nothing from the data, as not every service escapes one."""
    title = f"{report.title or kpi_name(report.kpi)}, {period.label if period else start}"
    return DeliveryRecord(
        name=name,
        period=start,
        target="",
        topics="\n".join([REPORT, *(alert.topic for alert in alerts)]),
        title=printable(f"Alert: {title}" if alerts else title),
        body="\n".join(lines),
        is_alert=bool(alerts),
    )
