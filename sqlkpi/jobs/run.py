"""`run`: what a scheduler calls."""

import datetime as dt
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sqlkpi.atomic import replacing
from sqlkpi.engines.base import EngineOptions
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import Error, LockedError, UsageError
from sqlkpi.jobs.config_file import DEFAULT_FILE, Job, read_job, with_keys
from sqlkpi.jobs.drafting import Draft, Drafter
from sqlkpi.jobs.incremental import RememberedFiles
from sqlkpi.jobs.lock import only_run
from sqlkpi.jobs.opening import Opened, opened
from sqlkpi.jobs.outbox import Sent, queued, send_waiting
from sqlkpi.jobs.outcome import DeliveryError, Run
from sqlkpi.jobs.past import Moment, Past
from sqlkpi.jobs.secrets import Secrets
from sqlkpi.jobs.sending import Target
from sqlkpi.sources.base import Source
from sqlkpi.spec.period import Timing
from sqlkpi.store.database import Database, reading, writing
from sqlkpi.store.history import DELIVERIES, FINDINGS, RUNS, DeliveryRecord, RunRecord
from sqlkpi.store.models import now

_REDONE = (
    "A run with later data has been made since, so this one wrote only its report and findings, "
    "and delivered nothing."
)


def run(
    config: str | os.PathLike[str] = DEFAULT_FILE,
    *,
    as_of: str | dt.date | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    wait: float | None = None,
) -> Run:
    """Do what the configuration file says, as on the day `as_of` (today).

    A fired alert is no failure: see the result's `alerts`. A failed delivery is one.
    """
    secrets = Secrets()
    asked: dict[str, Any] = {"memory_limit": memory_limit, "threads": threads, "wait": wait}
    try:
        job = read_job(Path(config).expanduser(), secrets)
        options = replace(job.config.engine, **{k: v for k, v in asked.items() if v is not None})
        given = _given_day(job, as_of)
        urls = dict.fromkeys(job.config.notify.urls if job.config.notify else ())
        targets = [Target(url, at + 1, secrets) for at, url in enumerate(urls)]
        with only_run(job.db if isinstance(job.db, Path) else job.path, options.wait):
            return _Runner(job, options, given, secrets, targets, now()).run()
    except Exception as error:
        # Without its causes, which a traceback would print with the secrets in them.
        raise _hidden(error, secrets).with_traceback(error.__traceback__) from None


def _given_day(job: Job, as_of: str | dt.date | None) -> dt.date | None:
    if as_of is not None and job.config.time is None:
        raise UsageError(f"--as-of needs the key time in {job.path.name}.")
    return Timing(job.config.calendar, as_of=as_of).as_of_day()


def _hidden(error: BaseException, secrets: Secrets) -> Error:
    if not isinstance(error, Error):
        return Error(secrets.hide(f"{type(error).__name__}: {error}".removesuffix(": ")))
    error.args = (secrets.hide(str(error)),)
    return error


@dataclass(frozen=True)
class _Runner:
    job: Job
    options: EngineOptions
    given_day: dt.date | None
    secrets: Secrets
    targets: Sequence[Target]
    started_at: dt.datetime

    @property
    def _as_of(self) -> dt.date:
        zone = ZoneInfo(self.job.config.timezone)
        return self.given_day or self.started_at.replace(tzinfo=dt.UTC).astimezone(zone).date()

    def run(self) -> Run:
        try:
            with opened(self.job, self.options) as held:
                return self._run(held)
        except (DeliveryError, LockedError):
            raise
        except BaseException as error:
            if isinstance(error, Error):
                error.args = (with_keys(str(error), self.job.path),)
            self._record_failure(_hidden(error, self.secrets))
            raise

    def _run(self, held: Opened) -> Run:
        source, config = held.source, self.job.config
        with reading(self.job.db, source.engine) as database:
            past = Past.read(database, list(config.measures))
            deliveries = DELIVERIES.read(database)
        is_past = self.given_day is not None and past.has_passed(self.given_day)
        moment = Moment(self.started_at, self._as_of, is_past)
        drafts = [Drafter(self.job, name, source, moment, past).draft() for name in config.measures]
        notes = [*held.notes, *[_REDONE] * is_past, *(n for each in drafts for n in each.notes)]
        files = source if isinstance(source, RememberedFiles) else None
        scanned = len(files.scanned) if files else None
        queue = queued(deliveries, self._news(drafts, moment), self.targets)
        with ExitStack() as reports:
            # The files take their places last, and only if the transaction has gone through.
            for each in drafts:
                path = reports.enter_context(replacing(each.outcome.report))
                path.write_text(each.report_text, encoding="utf-8", newline="")
            with writing(self.job.db, source.engine) as database:
                self._write(database, drafts, past, notes)
                RUNS.add(database, [self._record(each, scanned) for each in drafts])
                if queue != deliveries:
                    DELIVERIES.write(database, queue)
        sent = Sent((), ()) if moment.is_past else self._send(source, queue, drafts)
        done = Run(
            as_of=moment.as_of,
            kpis=tuple(each.outcome for each in drafts),
            files=len(files.files) if files else None,
            files_scanned=scanned,
            loaded=held.loaded,
            delivered=sent.delivered,
            notes=tuple(map(self.secrets.hide, dict.fromkeys(notes))),
        )
        if sent.failures:
            message = " ".join([*sent.failures, "The next run will try again."])
            self._mark_failed(source, message)
            raise DeliveryError(message, done)
        return done

    def _news(self, drafts: Sequence[Draft], moment: Moment) -> list[DeliveryRecord]:
        if (notify := self.job.config.notify) is None or moment.is_past:
            return []
        return [each.news for each in drafts if notify.when == "always" or each.news.is_alert]

    def _write(
        self, database: Database, drafts: Sequence[Draft], past: Past, notes: list[str]
    ) -> None:
        for each in drafts:
            for write in each.writes:
                write(database, notes)
        redone = {(each.record.name, each.record.period) for each in drafts}
        kept = [each for each in past.findings if (each.name, each.period) not in redone]
        found = [finding for each in drafts for finding in each.findings]
        if len(kept) == len(past.findings):
            FINDINGS.add(database, found)
        elif set(past.findings) != {*kept, *found}:
            FINDINGS.write(database, [*kept, *found])

    def _send(
        self, source: Source, queue: Sequence[DeliveryRecord], drafts: Sequence[Draft]
    ) -> Sent:
        def save(records: Sequence[DeliveryRecord]) -> None:
            with writing(self.job.db, source.engine) as database:
                DELIVERIES.write(database, records)

        notify = self.job.config.notify
        attachments = {
            (each.news.name, each.news.period): each.outcome.report if notify.attach else None
            for each in drafts
            if notify
        }
        return send_waiting(queue, self.targets, attachments, save)

    def _record(self, each: Draft, scanned: int | None) -> RunRecord:
        return replace(
            each.record,
            seconds=(now() - self.started_at).total_seconds(),
            message=self.secrets.hide(each.record.message),
            files_scanned=scanned,
            report=self.secrets.hide(str(each.outcome.report)),
        )

    def _mark_failed(self, source: Source, message: str) -> None:
        with writing(self.job.db, source.engine) as database:
            runs = [
                replace(each, status="failed", message=message)
                if each.started_at == self.started_at
                else each
                for each in RUNS.read(database)
            ]
            RUNS.write(database, runs)

    def _record_failure(self, error: Error) -> None:
        db = self.job.db
        if isinstance(db, Path) and db == self.job.source and not db.exists():
            return  # A misspelt source must not come into being.
        seconds = (now() - self.started_at).total_seconds()
        records = [
            RunRecord(self.started_at, seconds, name, "failed", str(error), self._as_of)
            for name in self.job.config.measures
        ]
        # Where the database itself is the trouble, the first error is the one to tell.
        with (
            suppress(Error),
            closing(DuckDBEngine(EngineOptions(wait=self.options.wait))) as engine,
            writing(db, engine) as database,
        ):
            RUNS.add(database, records)
