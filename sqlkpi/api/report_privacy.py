"""Takes out of a report what it may not show: ids, and groups of fewer than `min_n` rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

from sqlglot import exp

from sqlkpi.api.report_scrubbing import over_named_source, without_cells, without_folders
from sqlkpi.cells.candidates import names_a_visitor
from sqlkpi.cells.question import Question
from sqlkpi.query.names import column, literal, own, own_table
from sqlkpi.query.scoring import scored_query
from sqlkpi.query.sums import cells_query
from sqlkpi.results.base import Result
from sqlkpi.results.model import Trained
from sqlkpi.results.model_summary import ModelSummary
from sqlkpi.results.report import Report
from sqlkpi.results.segments import Segments
from sqlkpi.results.trend import Trend
from sqlkpi.results.why import Why
from sqlkpi.spec.dimension import Dimension, Skipped
from sqlkpi.spec.period import DAY
from sqlkpi.spec.segment import Range, Segment

R = TypeVar("R", bound=Result)

# A larger tree's SQL is slow to write out, and too long for anyone to read.
_MOST_LEAVES_AS_SQL = 100

RARE = "(rare values)"
"""Stands in a list for the values that have too few rows to be named."""


def without_visitors(question: Question) -> Question:
    """Even when --by names it: one visitor can have more than `min_n` rows."""
    ids = [each for each in question.dimensions if _is_visitor(each, question.unit)]
    skipped = (*question.skipped, *(Skipped(each.name, "id: it names the visitor") for each in ids))
    dimensions = tuple(each for each in question.dimensions if each not in ids)
    return replace(question, dimensions=dimensions, skipped=skipped)


def _is_visitor(dimension: Dimension, unit: exp.Expr | None) -> bool:
    is_an_id = dimension.name.casefold().endswith("id") and names_a_visitor(dimension.name)
    return is_an_id or dimension.expression == unit


def made_public(report: Report, question: Question, trained: Trained | None) -> Report:
    reader, min_n = question.reader, report.min_n
    common, notes = _CommonValues(question, min_n), list(reader.notes)
    report = replace(
        report,
        trend=report.trend and _public_trend(report.trend, min_n, notes),
        why=report.why and _public_why(report.why, common, notes),
        segments=report.segments and _public_segments(report.segments, common),
        model=_public_model(trained, common) if trained else None,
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


class _CommonValues:
    """The values of each dimension that have at least `min_n` rows, looked up when needed."""

    def __init__(self, question: Question, min_n: float) -> None:
        self.min_n, self._question = min_n, question
        self._found: dict[str, set[object]] = {}

    def only(self, segment: Segment) -> Segment:
        """Of a segment that is large enough itself, only a list can name a rare value."""
        return {
            name: self._listed(name, value) if isinstance(value, tuple) else value
            for name, value in segment.items()
        }

    def _listed(self, name: str, values: Iterable[object]) -> tuple[object, ...]:
        common = self.of(name)
        named = (each if isinstance(each, Range) or each in common else RARE for each in values)
        return tuple(sorted(dict.fromkeys(named), key=lambda each: each is RARE))

    def of(self, name: str) -> set[object]:
        if name not in self._found:
            question = self._question
            question = question.about([each for each in question.dimensions if each.name == name])
            self._found[name] = set()
            if question.dimensions:
                rows, n = question.rows(keep=False), {"n": question.terms["n"]}
                cells = cells_query(rows, question.dimensions, n).subquery("cells")
                query = exp.select(own("dim_1")).from_(cells).where(own("n") >= literal(self.min_n))
                self._found[name] = {key for (key,) in question.reader.engine.fetch(query)}
        return self._found[name]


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


def _public_why(why: Why, common: _CommonValues, notes: list[str]) -> Why | None:
    if any(0 < n < common.min_n for n in (why.n_before, why.n_after)):
        notes.append("The periods have too few rows to be compared.")
        return None
    causes = tuple(
        cause if segment == cause.segment else replace(cause, segment=segment, where="")
        for cause in why.causes
        if not any(0 < n < common.min_n for n in (cause.n_before, cause.n_after))
        for segment in [common.only(cause.segment)]
    )
    return replace(why, causes=causes, queries=why.queries if causes == why.causes else tuple)


def _public_segments(segments: Segments, common: _CommonValues) -> Segments:
    findings = tuple(
        replace(finding, segment=common.only(finding.segment))
        for finding in segments.findings
        if finding.n >= common.min_n
    )
    queries = segments.queries if findings == segments.findings else tuple
    unlabelled = segments.unlabelled if segments.unlabelled >= common.min_n else 0
    # Beside findings, its notes only tell how to find more.
    notes = () if findings else segments.notes
    return replace(segments, findings=findings, unlabelled=unlabelled, queries=queries, notes=notes)


def _public_model(trained: Trained, common: _CommonValues) -> ModelSummary:
    numbers = count(1)

    def renamed(name: str, group: tuple[object, ...]) -> tuple[object, ...]:
        # Each gets a name of its own, as rules are worked out from sets of labels.
        named = [label for label in group if label is None or label in common.of(name)]
        return (*named, *(f"(rare value {next(numbers)})" for _ in group[len(named) :]))

    inputs = tuple(
        replace(each, groups=tuple(renamed(each.dimension.name, group) for group in each.groups))
        for each in trained.model.inputs
    )
    model = replace(trained.model, inputs=inputs)

    def queries() -> list[exp.Expr]:
        rows = exp.select(*map(column, model.columns)).from_(own_table("source"))
        return [scored_query(model, rows)] if model.columns else []

    summary = ModelSummary.of(replace(trained, model=model, queries=queries), common.min_n)
    if not summary.beats_constant:
        summary = replace(summary, notes=())  # Its section says so.
    is_whole = next(numbers) == 1 and len(summary.rules) == summary.leaves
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
