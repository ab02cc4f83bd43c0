"""Tells each address of each period once, and keeps a message until it has gone out."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlkpi.errors import Error
from sqlkpi.jobs.sending import Message, Target
from sqlkpi.store.history import DeliveryRecord
from sqlkpi.store.models import now

REPORT = "report"
"""The topic of a period's regular message."""

_LATE = "This message is late, as it could not be delivered at the time."


@dataclass(frozen=True)
class Sent:
    delivered: tuple[str, ...]
    failures: tuple[str, ...]


def queued(
    records: Sequence[DeliveryRecord], news: Sequence[DeliveryRecord], targets: Sequence[Target]
) -> list[DeliveryRecord]:
    """`records`, with each of `news` for every target that has not been told all its topics."""
    queue = list(records)
    for new in (replace(each, target=target.key) for each in news for target in targets):
        same = [each for each in queue if _occasion(each) == _occasion(new)]
        told = {t for each in same if each.delivered_at for t in each.topics.splitlines()}
        # The newer words replace a message about the same period that is still waiting.
        queue = [each for each in queue if each.delivered_at or each not in same]
        if not told.issuperset(new.topics.splitlines()):
            queue.append(new)
    return queue


def send_waiting(
    queue: Sequence[DeliveryRecord],
    targets: Sequence[Target],
    attachments: Mapping[tuple[str, dt.date], Path | None],
    save: Callable[[Sequence[DeliveryRecord]], None],
) -> Sent:
    """`attachments` has this run's KPIs and periods. Other messages are from earlier runs."""
    records, delivered, failures = sorted(queue, key=_occasion), [], []
    for target in targets:
        for at, record in enumerate(records):
            if record.target != target.key or record.delivered_at:
                continue
            occasion = record.name, record.period
            body = record.body if occasion in attachments else f"{record.body}\n\n{_LATE}"
            try:
                target.send(Message(record.title, body, record.is_alert, attachments.get(occasion)))
            except Error as error:
                # Its other messages wait too, which keeps their order and spares more timeouts.
                failures.append(str(error))
                break
            records[at] = replace(record, body="", delivered_at=now())
            save(records)
            delivered.append(f"{record.title} to {target.label}")
    return Sent(tuple(delivered), tuple(failures))


def _occasion(record: DeliveryRecord) -> tuple[object, ...]:
    return record.period, record.name, record.target
