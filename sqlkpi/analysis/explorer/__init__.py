"""Works out, ahead of time, every node that a report's reader can open."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlkpi.analysis.explorer import measuring
from sqlkpi.analysis.explorer.planning import (
    MOST_SEGMENTS_A_SET,
    Plan,
    PlannedSplit,
    choose_sets,
    plan_nodes,
)
from sqlkpi.analysis.explorer.suggesting import split_gains
from sqlkpi.analysis.gain import RANKABLE
from sqlkpi.analysis.privacy import Privacy
from sqlkpi.cells.question import Question
from sqlkpi.engines.base import Row
from sqlkpi.query.gain import gain_sums
from sqlkpi.query.groupings import groupings_query
from sqlkpi.query.rollup import node_sums, rollup_query
from sqlkpi.query.rows import Rows
from sqlkpi.results.explorer import Explorer, Split
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import KpiKind

MOST_DIMENSIONS = 30
# The engine holds a hash table of megabytes for each set of a query.
_SETS_A_QUERY = 32


def explore(question: Question, n: float, n_values: Mapping[str, int], min_n: float) -> Explorer:
    """The question's dimensions come best first. It has `n` rows, and at least `min_n`."""
    if len(question.dimensions) > MOST_DIMENSIONS:
        question.reader.note(
            f"The tree offers {MOST_DIMENSIONS} of the {len(question.dimensions)} dimensions."
        )
        question = question.about(question.dimensions[:MOST_DIMENSIONS])
    kpi, dimensions, reader = question.kpi, question.dimensions, question.reader
    adds_up = question.adds_up
    sums = ["n"] if kpi.kind is KpiKind.AGGREGATE else node_sums(kpi.kind)
    rows = question.rows(keep=not adds_up or question.has_few_cells())
    [scanned] = reader.fetch_one(rows.select(exp.Count(this=exp.Star())))
    counts = [n_values.get(each.name) for each in dimensions]
    masks = choose_sets(counts, n / max(min_n, 1), scanned, adds_up)
    segments = _segments(question, rows, sums, [0, *masks], min_n)
    plan = plan_nodes(segments, len(dimensions), masks, min_n)
    nodes = (measuring.from_sums if adds_up else measuring.from_rows)(question, plan)
    gains: Mapping[tuple[int, int], float] = {}
    if kpi.kind in RANKABLE:
        places = {name: sums.index(name) for name in gain_sums(kpi)}
        gains = split_gains(question, plan, places)
    source = question.source_rows()
    return Explorer(
        kpi=kpi,
        dimensions=tuple(each.name for each in dimensions),
        nodes=nodes,
        splits=_best_first(plan, dimensions, gains),
        bounded=frozenset(plan.bounded),
        min_n=min_n,
        queries=lambda: [rollup_query(source, kpi, dimensions[:3], question.unit)],
    )


def _segments(
    question: Question, rows: Rows, sums: Sequence[str], masks: Sequence[int], min_n: float
) -> list[Row]:
    """One that is a single visitor's is left to join "other", as a small one is."""
    unit, terms = question.unit, {name: question.terms[name] for name in sums}
    visitor = unit if unit and Privacy(question, min_n, [unit]).hides_lone_visitors() else None
    segments: list[Row] = []
    for at in range(0, len(masks), _SETS_A_QUERY):
        sets = masks[at : at + _SETS_A_QUERY]
        segments += question.reader.engine.fetch(
            groupings_query(
                rows, question.dimensions, terms, sets, min_n, MOST_SEGMENTS_A_SET, visitor
            )
        )
    return segments


def _best_first(
    plan: Plan, dimensions: Sequence[Dimension], gains: Mapping[tuple[int, int], float]
) -> dict[int, list[Split]]:
    def rank(split: PlannedSplit) -> tuple[bool, float, int]:
        # Rounded, so that equal gains rank the same on every engine.
        gain = round(gains.get((split.parent, split.dimension), 0.0), 12)
        return len(split.children) + split.has_rest == 1, -gain, split.dimension

    by_node: dict[int, list[Split]] = {}
    for split in sorted(plan.splits, key=rank):
        offered, dimension = by_node.setdefault(split.parent, []), dimensions[split.dimension]
        children = split.children
        keys = [plan.keys[child][split.dimension] for child in children]
        if dimension.type.is_number or dimension.type.is_time:
            in_order = sorted(zip(keys, children, strict=True), key=lambda e: (e[0] is None, e[0]))
            keys, children = [key for key, _ in in_order], [child for _, child in in_order]
        values = keys if dimension.edges is None else list(map(dimension.decode, keys))
        is_suggested = not offered and rank(split)[1] < 0
        offered.append(
            Split(split.dimension, values, children, split.has_rest, split.other, is_suggested)
        )
    return by_node
