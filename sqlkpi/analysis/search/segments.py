"""The best and the worst segments."""

from collections.abc import Sequence
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from sqlkpi.analysis import estimates
from sqlkpi.analysis.search.coding import Coded, coded
from sqlkpi.analysis.search.listing import to_list
from sqlkpi.analysis.search.scanning import Scan
from sqlkpi.analysis.search.selecting import MOST_SEGMENTS, select
from sqlkpi.cells.question import Question
from sqlkpi.query.findings import segments_query
from sqlkpi.results.base import count
from sqlkpi.results.segments import Finding, Segments
from sqlkpi.spec.segment import Segment, segment_label
from sqlkpi.stats.arrays import Floats


@dataclass(frozen=True)
class Search:
    top: int | None
    min_n: float
    depth: int
    alpha: float


def find_segments(question: Question, search: Search) -> Segments:
    reader, kpi, dimensions = question.reader, question.kpi, question.dimensions
    findings: list[Finding] = []
    overall, unlabelled = estimates.Estimate(), 0.0
    if dimensions:
        with coded(question) as cells:
            unlabelled = cells.count_unlabelled()
            if cells.n:
                overall, findings = _search(cells, search)
    else:
        [overall] = estimates.from_rows(question, [{}])
        reader.note("No column is usable as a dimension. Name some with --by.")
    if not overall.n:
        reader.note("No labelled row matches." if unlabelled else "No row matches.")
    elif dimensions and not findings:
        reader.note("No segment differs from the rest by more than noise would give.")
    findings.sort(key=lambda each: (-float(f"{abs(each.impact):.9e}"), -each.impact, _label(each)))
    sides = [[each for each in findings if each.impact * sign > 0] for sign in (1, -1)]
    findings = [each for each in findings if any(each in side[: search.top] for side in sides)]
    source, segments = question.source_rows(), [each.segment for each in findings]
    return Segments(
        kpi=kpi,
        dimensions=dimensions,
        findings=tuple(findings),
        n=overall.n,
        overall=overall.kpi,
        unlabelled=unlabelled,
        skipped=question.skipped,
        notes=tuple(reader.notes),
        queries=lambda: (
            [segments_query(source, kpi, dimensions, segments, question.unit)] if segments else []
        ),
    )


def _label(finding: Finding) -> str:
    return segment_label(finding.segment)


# Its matrices are small, and idle BLAS threads spin on the cores that the engine needs.
@threadpool_limits.wrap(1, "blas")  # type: ignore[untyped-decorator]
def _search(cells: Coded, search: Search) -> tuple[estimates.Estimate, list[Finding]]:
    scan = Scan(cells, search.depth, search.min_n, search.alpha, range(len(cells.axes)))
    candidates = scan.candidates()
    selection = select(cells, candidates, search.min_n, search.alpha)
    if len(selection.chosen) >= MOST_SEGMENTS:
        cells.question.reader.note(
            f"The search stopped at the {MOST_SEGMENTS} clearest segments. "
            "To see more, narrow it with --by or --where."
        )
    listed = to_list(cells, selection, candidates, search.min_n, search.alpha)
    segments = [cells.segment(candidate.conditions) for candidate, _ in listed]
    overall, *measured = _measured(cells, [sums for _, sums in listed], segments)
    findings = []
    for (candidate, _), segment, estimate in zip(listed, segments, measured, strict=True):
        n, kpi, low, high = estimate[:4]
        if kpi is not None and overall.kpi is not None:
            lift = kpi / overall.kpi if overall.kpi else None
            impact, p_value = n * (kpi - overall.kpi), candidate.p_value
            findings.append(Finding(segment, n, kpi, low, high, lift, impact, p_value))
    return overall, findings


def _measured(
    cells: Coded, sums: Sequence[Floats], segments: Sequence[Segment]
) -> list[estimates.Estimate]:
    """All rows, then each segment."""
    question = cells.question
    if question.unit is None:
        every_sum = list(map(cells.node_sums, [cells.whole, *sums]))
        return estimates.from_sums(question.kpi.kind, every_sum, question.reader.engine)
    rows, every = question.source_rows(), [{}, *segments]
    query = segments_query(rows, question.kpi, question.dimensions, every, question.unit)
    found = question.reader.engine.fetch(query)
    return [estimates.Estimate(count(n), *rest[:3]) for _, n, *rest in found]
