"""The KPI tree for a given order of dimensions."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlglot import exp

from sqlkpi import limits
from sqlkpi.analysis import estimates
from sqlkpi.analysis.choosing import usable
from sqlkpi.analysis.folding import Pool, fit_screen, fold
from sqlkpi.cells.question import Question
from sqlkpi.errors import LimitError, listing, require_number
from sqlkpi.query.names import as_own, cast, own
from sqlkpi.query.rollup import ESTIMATE, in_tree_order, node_sums, rollup_query, tree_steps
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import cells_query, key_names
from sqlkpi.results.base import Columns, as_values, count
from sqlkpi.results.tree import Node, RollupNodes, Tree
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import KpiKind

MEASURABLE = (KpiKind.RATE, KpiKind.MEAN, KpiKind.RATIO, KpiKind.SUM, KpiKind.AGGREGATE)
_DEFAULT_LEVELS = 3
# From here, fetching arrays rather than rows saves more than importing numpy costs.
# Where it is imported already, they pay from a tenth of that.
_MANY_CELLS = 5_000


@dataclass(frozen=True)
class Pruning:
    top: int | None = None
    min_n: float | None = None
    depth: int | None = None

    def __post_init__(self) -> None:
        require_number("--top", self.top, 1)
        require_number("--min-n", self.min_n, 0, whole=False)
        require_number("--depth", self.depth, 0)


def best_order(question: Question) -> Question:
    question.kpi.require("tree", *MEASURABLE)
    question, scores = usable(question)
    by_name = {dimension.name: dimension for dimension in question.dimensions}
    ranked = sorted(scores.gains, key=lambda gain: -gain.adjusted_gain)
    best = [gain.dimension for gain in ranked[:_DEFAULT_LEVELS]]
    if best:
        question.reader.note(
            f"No --by was given, so the best by adjusted gain are used: {listing(best)}."
        )
    return question.about([by_name[name] for name in best])


def grow(question: Question, pruning: Pruning) -> Tree:
    question.kpi.require("tree", *MEASURABLE)
    question = question.about(question.dimensions[: pruning.depth])
    kpi, dimensions = question.kpi, question.dimensions
    if len(dimensions) > limits.TREE_LEVELS:
        raise LimitError(f"A tree has at most {limits.TREE_LEVELS} levels. Try --auto.")
    nodes, unlabelled = _nodes(question, node_sums(kpi.kind) if question.adds_up else [])
    source = question.source_rows()

    def queries() -> list[exp.Expr]:
        return [rollup_query(source, kpi, dimensions, question.unit)]

    return as_tree(question, nodes, unlabelled, pruning, queries)


def as_tree(
    question: Question,
    nodes: Sequence[Node],
    unlabelled: float,
    pruning: Pruning,
    queries: Callable[[], Sequence[exp.Expr]],
) -> Tree:
    pool = _pool(question)
    overview: Callable[[], Sequence[Node]]
    if pruning.top is None and pruning.min_n is None:
        overview = cache(lambda: fit_screen(nodes, pool))
        if not question.adds_up:
            overview()  # It reads the source, which may have changed by the time we draw.
    else:
        nodes = folded = fold(nodes, pool, pruning.top, pruning.min_n or 0)
        overview = folded.copy
    return Tree(
        kpi=question.kpi,
        dimensions=question.dimensions,
        nodes=nodes,
        overview=overview,
        unlabelled=unlabelled,
        skipped=question.skipped,
        notes=tuple(question.reader.notes),
        queries=queries,
    )


def _nodes(question: Question, sums: Sequence[str]) -> tuple[Sequence[Node], float]:
    dimensions, cells = question.dimensions, question.rows()
    keys = key_names(len(dimensions))
    names = ["depth", *keys, *ESTIMATE, *sums, "unlabelled"]

    def query(selected: Mapping[str, exp.Expr]) -> exp.Select:
        steps = tree_steps(cells, question.kpi, dimensions, question.unit)
        ordered = in_tree_order(steps, [selected.get(n, own(n)) for n in names], len(dimensions))
        return ordered.limit(limits.TREE_NODES + 1, copy=False)

    engine = question.reader.engine
    columns: list[Any] | None = None
    is_many = _count_cells(question, cells) > _MANY_CELLS / (10 if "numpy" in sys.modules else 1)
    if is_many and all(map(_fits_an_array, dimensions)):
        labels = {key for key, d in zip(keys, dimensions, strict=True) if d.type is ColumnType.TEXT}
        columns = engine.arrays(query({key: as_own(cast(own(key), "TEXT"), key) for key in labels}))
    # A 128-bit integer comes as a float, which would round it.
    if columns is None or any(each.dtype.kind == "f" for each in columns[1 : len(keys) + 1]):
        columns = list(zip(*engine.fetch(query({})), strict=True)) or [()] * len(names)
    rows = Columns(columns)
    _check_size(len(rows))
    n, unlabelled = (sum(filter(None, as_values(columns[at][:1]))) for at in (len(keys) + 1, -1))
    if not n:
        question.reader.note("No labelled row matches." if unlabelled else "No row matches.")
        return [Node(0, {}, 0, None, None, None, None, None, None)], count(unlabelled)
    return RollupNodes(rows, dimensions), count(unlabelled)


def _fits_an_array(dimension: Dimension) -> bool:
    plain = (ColumnType.TEXT, ColumnType.INTEGER, ColumnType.BOOLEAN)
    return dimension.edges is not None or dimension.type in plain


def _count_cells(question: Question, cells: Rows) -> int:
    """Kept cells, where counting is free; else 0. Refuses too many before they are rolled up."""
    reader, count_all = question.reader, exp.Count(this=exp.Star())
    if cells.keys is None or not reader.engine.is_columnar:
        return 0
    counting = Rows(cells.origin).select(count_all.copy())
    [found] = reader.with_filters(()).remembered(
        "cells", [cells.origin], lambda: reader.fetch_one(counting)
    )
    if found > limits.TREE_NODES:
        leaves = cells_query(cells, question.dimensions, {"n": question.terms["n"]}).subquery("t")
        _check_size(reader.fetch_one(exp.select(count_all).from_(leaves).where(own("n") > 0))[0])
    return int(found)


def _check_size(nodes: int) -> None:
    if nodes > limits.TREE_NODES:
        raise LimitError(
            f"This tree has more than {limits.TREE_NODES:,} nodes. Use fewer dimensions, "
            "or ones with fewer values."
        )


def _pool(question: Question) -> Pool:
    kind = question.kpi.kind
    if not question.adds_up:
        return lambda segments, _: estimates.from_rows(question, segments)
    return lambda _, folded: estimates.from_sums(
        kind, [list(map(sum, zip(*(n.sums for n in nodes), strict=True))) for nodes in folded]
    )
