"""Works out all that a run will write for one KPI, and writes none of it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlkpi.analysis.gain import RANKABLE
from sqlkpi.api.dataset import Dataset
from sqlkpi.api.report_privacy import RARE
from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.scope import Scope
from sqlkpi.errors import InputError
from sqlkpi.jobs import levels, message
from sqlkpi.jobs.alerts import Watch
from sqlkpi.jobs.config_file import Job
from sqlkpi.jobs.findings import Memory, with_marks
from sqlkpi.jobs.incremental import fingerprint
from sqlkpi.jobs.modelling import Modelled, modelled
from sqlkpi.jobs.outcome import KpiOutcome, MarkedFinding
from sqlkpi.jobs.past import Moment, Past
from sqlkpi.jobs.scoring import Write
from sqlkpi.render.report import check_report_name, report_text
from sqlkpi.results.report import Report
from sqlkpi.results.segments import Segments
from sqlkpi.results.why import Why
from sqlkpi.sources.base import Source
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.period import DAY, Period, last_complete
from sqlkpi.spec.segment import segment_label
from sqlkpi.store import publish_job
from sqlkpi.store.history import DeliveryRecord, FindingRecord, RunRecord
from sqlkpi.store.publish_target import can_view


@dataclass(frozen=True)
class Draft:
    outcome: KpiOutcome
    record: RunRecord
    report_text: str
    findings: Sequence[FindingRecord]
    news: DeliveryRecord
    writes: Sequence[Write]
    notes: Sequence[str]


class Drafter:
    def __init__(self, job: Job, name: str, source: Source, moment: Moment, past: Past) -> None:
        self._job, self._name, self._moment, self._past = job, name, moment, past
        self._config = config = job.config
        self._measure = measure = config.measures[name]
        self._notes: list[str] = []
        filters = (measure.where,) if measure.where else ()
        asked = measure.kpi, config.time, filters, measure.weight, measure.unit
        self._whole = self._seen = Dataset(Scope(source, KeptCells(source.engine), *asked))
        if config.time:
            self._seen = levels.before(self._whole, moment.as_of, config.timezone)

    def draft(self) -> Draft:
        config, moment, name = self._config, self._moment, self._name
        last_day = levels.last_day(self._seen, config.timezone) if config.time else None
        period = self._period(last_day) if config.time else None
        caveats = tuple(self._notes)
        start = period.first_day if period else config.calendar.start_of(moment.as_of)
        model = modelled(self._job, name, self._whole, self._seen, moment, self._past)
        report = self._report(period, model)
        watch = Watch(
            *(self._seen, self._measure, report.kpi, config.calendar),
            *(moment.as_of, period, report.why, self._notes),
        )
        alerts = list(
            dict.fromkeys(a for rule in config.alerts_of(name) for a in watch.check(rule))
        )
        findings = self._findings(report, start, period)
        publishing = [] if moment.is_past else self._publishing(report, period)
        sentences = tuple(alert.sentence for alert in alerts)
        report = replace(with_marks(report, findings), alerts=sentences)
        lines = message.summary(report, findings)
        path = self._job.report_path(name, str(start), is_past=moment.is_past)
        return Draft(
            outcome=KpiOutcome(
                name=name,
                kpi=self._measure.kpi,
                period=str(period) if period else None,
                report=path,
                summary=lines,
                alerts=sentences,
                findings=tuple(
                    MarkedFinding(each.kind, each.segment, each.status, each.since)
                    for each in findings
                ),
                trained=model.settings is not None,
                files_scored=model.files_scored,
            ),
            record=RunRecord(
                started_at=moment.started_at,
                seconds=0,
                name=name,
                status="alert" if alerts else "ok",
                message=" ".join(sentences),
                as_of=moment.as_of,
                period=start,
                last_day=last_day,
                is_past=moment.is_past,
                trained=model.settings,
            ),
            report_text=report_text(report, check_report_name(path)),
            findings=findings,
            news=message.news(name, start, period, report, [*lines, *caveats], alerts),
            writes=[*publishing, *model.writes],
            notes=[*self._notes, *report.notes],
        )

    def _period(self, last_day: dt.date | None) -> Period:
        """The last complete period, or where that has no rows, the last one that the data fills."""
        calendar, as_of = self._config.calendar, self._moment.as_of
        if last_day is None:
            raise InputError(
                f"{self._name} has no rows from before {as_of}. Check source, where and time."
            )
        period = last_complete(calendar, as_of)[1]
        if last_day < period.first_day:
            self._notes.append(
                f"The data ends on {last_day}, so this is its last complete {calendar.period}."
            )
            return last_complete(calendar, last_day + DAY)[1]
        if last_day < period.last_day:
            self._notes.append(f"The data ends on {last_day}, before the {calendar.period} does.")
        return period

    def _report(self, period: Period | None, model: Modelled) -> Report:
        config, measure = self._config, self._measure
        report = self._whole.report(
            by=measure.by,
            title=config.report.title,
            min_n=config.report.min_n,
            bins=measure.bins,
            model=model.trained or True,
            as_of=self._looking_back_from(period),
            **vars(config.calendar),
        ).result
        return replace(report, notes=tuple(dict.fromkeys([*self._notes, *report.notes])))

    def _looking_back_from(self, period: Period | None) -> dt.date | None:
        """The latest day up to `as_of` on which `period` is the last complete one."""
        if period is None:
            return None
        return min(self._moment.as_of, self._config.calendar.next_start(period.end.date()) - DAY)

    def _findings(
        self, report: Report, start: dt.date, period: Period | None
    ) -> list[FindingRecord]:
        seen, calendar = self._seen, self._config.calendar
        memory = Memory(
            self._name,
            start,
            fingerprint(self._measure.model_dump(), self._config.time, calendar),
            calendar,
            lambda where: levels.level(
                seen.where(where) if where else seen, period, calendar.timezone
            ),
        )
        return memory.marked(report, self._past.findings_before(self._name, start))

    def _publishing(self, report: Report, period: Period | None) -> list[Write]:
        config, measure = self._config, self._measure
        if not config.publish.enabled:
            return []
        writes: list[Write] = []
        kind = report.kpi.kind
        has_causes = period is not None and kind is not KpiKind.AGGREGATE
        request = publish_job.Request(
            by=measure.by,
            bins=measure.bins,
            calendar=config.calendar,
            db=self._job.db,
            name=self._name,
            replace=config.replace,
            find_segments=(lambda: self._segments(report)) if kind in RANKABLE else None,
            find_causes=(lambda: self._why(report, period)) if has_causes else None,
            defer=writes.append,
        )
        with self._whole.scope.asking() as reader:
            is_live = can_view(reader.source, self._job.db, reader.use())
        # A view must go on showing new rows. A table in its place is as of this run.
        published = self._whole if is_live else self._seen
        self._notes += publish_job.publish(published.scope, request).notes
        return writes

    def _segments(self, report: Report) -> Segments:
        """The report's own, unless it had to hide a rare value, which the database need not."""
        found = report.segments
        if found and not any(RARE in segment_label(each.segment) for each in found.findings):
            return found
        return self._seen.segments(self._measure.by, bins=self._measure.bins).result

    def _why(self, report: Report, period: Period | None) -> Why:
        if report.why and all(cause.where for cause in report.why.causes):
            return report.why
        by, bins, as_of = self._measure.by, self._measure.bins, self._looking_back_from(period)
        return self._seen.why(by, bins=bins, as_of=as_of, **vars(self._config.calendar)).result
