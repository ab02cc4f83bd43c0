"""Takes out of a report what `analysis.privacy` says it may not show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sqlglot import exp

from sqlkpi.analysis.privacy import Privacy
from sqlkpi.api.report_scrubbing import over_named_source, without_cells, without_folders
from sqlkpi.cells.question import Question
from sqlkpi.query.names import column, own_table
from sqlkpi.query.scoring import scored_query
from sqlkpi.results.base import Result
from sqlkpi.results.model import Trained
from sqlkpi.results.model_summary import ModelSummary
from sqlkpi.results.report import Report
from sqlkpi.results.segments import Segments
from sqlkpi.results.trend import Trend
from sqlkpi.results.why import Why
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.period import DAY

R = TypeVar("R", bound=Result)

# A larger tree's SQL is slow to write out, and too long for anyone to read.
_MOST_LEAVES_AS_SQL = 100
# Smaller groups are often one visitor's by chance, whatever the dimension.
_FEWEST_OF_A_VISITOR = 10

RARE = "(rare values)"
"""Stands in a list for the values that have too few rows to be named."""


def without_visitors(question: Question) -> Question:
    """Even when --by names them: one visitor can have more than `min_n` rows."""
    privacy = _privacy(question, _FEWEST_OF_A_VISITOR)
    ids = list(filter(privacy.tells_visitors_apart, question.dimensions))
    skipped = (*question.skipped, *(Skipped(each.name, "id: it names the visitor") for each in ids))
    dimensions = tuple(each for each in question.dimensions if each not in ids)
    return replace(question, dimensions=dimensions, skipped=skipped)


def _privacy(question: Question, min_n: float) -> Privacy:
    return Privacy(question, min_n, [question.unit] if question.unit else [])


def made_public(report: Report, question: Question, trained: Trained | None) -> Report:
    reader, min_n = question.reader, report.min_n
    privacy, notes = _privacy(question, min_n), list(reader.notes)
    report = replace(
        report,
        trend=report.trend and _public_trend(report.trend, min_n, notes),
        why=report.why and _public_why(report.why, privacy, notes),
        segments=report.segments and _public_segments(report.segments, privacy),
        model=_public_model(trained, privacy) if trained else None,
    )
    names = [*reader.names, *(each.name for each in question.dimensions)]
    notes += (note for part in report.parts().values() for note in part.notes)
    scrubbed = (without_cells(without_folders(note, reader.source), names) for note in notes)
    parts = {name: _bare(part) for name, part in report.parts().items()}
    return replace(
        report,
        **parts,  # type: ignore[arg-type]
        notes=tuple(dict.fromkeys(scrubbed)),
        skipped=tuple(map(_without_example, report.skipped)),
        queries=lambda: [query for part in parts.values() for query in part.queries()],
    )


def _public_trend(trend: Trend, min_n: float, notes: list[str]) -> Trend | None:
    points = tuple(point for point in trend.points if point.n >= min_n)
    if trend.undated:
        notes.append("Some rows have no time. They count in the tree, but in no period.")
    if len(points) < len(trend.points):
        notes.append(f"The trend leaves out {trend.calendar.period}s with under {min_n:g} rows.")
    if not points:
        return None
    calendar, last = trend.calendar, points[-1].start
    is_last_shown = calendar.start_of(trend.last_day) == last
    return replace(
        trend,
        points=points,
        first_day=max(trend.first_day, points[0].start),
        last_day=trend.last_day if is_last_shown else calendar.next_start(last) - DAY,
        undated=trend.undated if trend.undated >= min_n else 0,
    )


def _public_why(why: Why, privacy: Privacy, notes: list[str]) -> Why | None:
    if privacy.is_small(why.n_before, why.n_after):
        notes.append("The periods have too few rows to be compared.")
        return None
    causes = tuple(
        cause if segment == cause.segment else replace(cause, segment=segment, where="")
        for cause in why.causes
        if not privacy.is_small(cause.n_before, cause.n_after)
        for segment in [privacy.segment(cause.segment, RARE)]
    )
    return replace(why, causes=causes, queries=why.queries if causes == why.causes else tuple)


def _public_segments(segments: Segments, privacy: Privacy) -> Segments:
    findings = tuple(
        replace(finding, segment=privacy.segment(finding.segment, RARE))
        for finding in segments.findings
        if not privacy.is_small(finding.n)
    )
    queries = segments.queries if findings == segments.findings else tuple
    unlabelled = 0 if privacy.is_small(segments.unlabelled) else segments.unlabelled
    # Beside findings, its notes only tell how to find more.
    notes = () if findings else segments.notes
    return replace(segments, findings=findings, unlabelled=unlabelled, queries=queries, notes=notes)


def _public_model(trained: Trained, privacy: Privacy) -> ModelSummary:
    model = privacy.model(trained.model)

    def queries() -> list[exp.Expr]:
        rows = exp.select(*map(column, model.columns)).from_(own_table("source"))
        return [scored_query(model, rows)] if model.columns else []

    summary = ModelSummary.of(replace(trained, model=model, queries=queries), privacy.min_n)
    if not summary.beats_constant:
        summary = replace(summary, notes=())  # Its section says so.
    is_whole = model.inputs == trained.model.inputs and len(summary.rules) == summary.leaves
    return (
        summary
        if is_whole and summary.leaves <= _MOST_LEAVES_AS_SQL
        else replace(summary, queries=tuple)
    )


def _bare(part: R) -> R:
    """The report lists notes and skipped columns once, for all its parts."""

    def queries() -> Sequence[exp.Expr]:
        return list(map(over_named_source, part.queries()))

    skipped: dict[str, Any] = {"skipped": ()} if hasattr(part, "skipped") else {}
    return replace(part, notes=(), queries=queries, **skipped)


def _without_example(skipped: Skipped) -> Skipped:
    is_quoting = skipped.reason.startswith("unreadable")
    return Skipped(skipped.column, "unreadable") if is_quoting else skipped
