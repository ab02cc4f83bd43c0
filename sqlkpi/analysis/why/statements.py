"""The SQL that users can run to check `why`'s numbers."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from sqlkpi.analysis.why.periods import Comparison
from sqlkpi.analysis.why.tallies import Tally
from sqlkpi.cells.question import Question
from sqlkpi.query.comparison import paired_cells, side_names
from sqlkpi.query.conditions import dimension_key, key_label, segment_condition
from sqlkpi.query.grouping_sets import by_views
from sqlkpi.query.names import as_own, literal, named, own, own_table
from sqlkpi.query.rows import Rows, one_if
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import Terms, key_names
from sqlkpi.results.why import Cause
from sqlkpi.spec.column import free_names
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.segment import segment_label

_SUMS = side_names(Tally._fields)
_LEVELS = side_names(["kpi", "share", "n"])
_EFFECTS = ("rate_effect", "mix_effect")


def statements(
    question: Question, comparison: Comparison, causes: Sequence[Cause] | None
) -> Callable[[], list[exp.Expr]]:
    """For these causes, or with None for the breakdown."""
    rows = question.source_rows()
    if causes is None:
        return lambda: [_breakdown_query(question, comparison, rows)]
    return lambda: [_causes_query(question, comparison, rows, causes)]


def _causes_query(
    question: Question, comparison: Comparison, rows: Rows, causes: Sequence[Cause]
) -> exp.Select:
    """The KPI, share and rows in each period: of everything, then of each cause."""
    flags = {
        f"in_{at + 1}": one_if(segment_condition(cause.segment, question.dimensions))
        for at, cause in enumerate(causes)
    }
    steps = _cells(question, comparison, rows, flags)
    parts = []
    for at, segment in enumerate([{}, *(cause.segment for cause in causes)]):
        labels = (as_own(literal(at), "cause"), as_own(literal(segment_label(segment)), "segment"))
        sums = (as_own(exp.Sum(this=own(name)), name) for name in _SUMS)
        part = exp.select(*labels, *sums).from_(own_table("period_cells"))
        parts.append(part.where(own(f"in_{at}").eq(1)) if at else part)
    steps.add("segment_sums", exp.union(*parts, distinct=False) if causes else parts[0])
    query = _compared(steps, question).from_last(*map(own, ("cause", "segment", *_LEVELS)))
    return steps.finish(query.order_by(own("cause")))


def _breakdown_query(question: Question, comparison: Comparison, rows: Rows) -> exp.Select:
    """One row for each segment, with both its effects."""
    dimensions, keys = question.dimensions, key_names(len(question.dimensions))
    steps = _cells(
        question, comparison, rows, dict(zip(keys, map(dimension_key, dimensions), strict=True))
    )
    views = {depth: keys[: depth + 1] for depth in range(len(keys))}
    sums = by_views(own_table("period_cells"), keys, views, {name: own(name) for name in _SUMS})
    steps.add("segment_sums", sums)
    outputs = (*_EFFECTS, *_LEVELS)
    names = free_names([each.name for each in dimensions], ["depth", *outputs])
    labels = map(named, map(key_label, dimensions, map(own, keys)), names)
    depth = as_own(own("view_id") + 1, "depth")
    query = _compared(steps, question).from_last(depth, *labels, *map(own, outputs))
    query.where(own("n_before") + own("n_after") > 0, copy=False)
    return steps.finish(query.order_by(*map(literal, range(1, len(keys) + 2))))


def _cells(question: Question, comparison: Comparison, rows: Rows, keys: Terms) -> Steps:
    terms = {name: question.terms.get(name, question.terms["n"]) for name in Tally._fields}
    cells = paired_cells(rows, keys, terms, comparison.sides)
    return Steps().add("period_cells", comparison.without_history(cells, rows))


def _compared(steps: Steps, question: Question) -> Steps:
    return steps.apply("sum_change" if question.kpi.kind is KpiKind.SUM else "rate_change")
