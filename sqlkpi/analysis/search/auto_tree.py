"""The tree in which each node splits on its own best dimension."""

from collections.abc import Sequence
from dataclasses import replace

from sqlkpi import limits
from sqlkpi.analysis import estimates
from sqlkpi.analysis.search.coding import MOST_BRANCHES, Coded, coded
from sqlkpi.analysis.search.growing import Grower, Growth
from sqlkpi.analysis.search.levels import Branch
from sqlkpi.analysis.tree import Pruning, as_tree, grow
from sqlkpi.cells.question import Question
from sqlkpi.errors import LimitError
from sqlkpi.query.findings import nodes_query
from sqlkpi.results.base import count
from sqlkpi.results.tree import Node, Tree


def grow_automatically(question: Question, growth: Growth) -> Tree:
    reader, candidates = question.reader, question.dimensions
    if growth.fixed > limits.TREE_LEVELS:
        raise LimitError(f"--first takes at most {limits.TREE_LEVELS} dimensions.")
    if not candidates:
        reader.note("No column is usable as a dimension. Name some with --by.")
        return grow(question, Pruning())
    in_full = candidates if growth.is_id3 else candidates[: growth.fixed]
    with coded(question, {each.name for each in in_full}) as cells:
        if not cells.n:
            return grow(question.about([]), Pruning())
        branches = list(Grower(cells, growth).grow().walk())
        nodes = _nodes(cells, branches)
        unlabelled = cells.count_unlabelled()
    for axis in cells.axes:
        if axis.n_values > MOST_BRANCHES:
            reader.note(f"{axis.dimension.name} has too many values to list, and is not split on.")
    if all(branch.depth <= growth.fixed for branch in branches) and not growth.is_id3:
        is_cut_short = growth.pruning.depth is not None and growth.pruning.depth <= growth.fixed
        if not is_cut_short:
            reader.note("No dimension splits these rows by more than noise would.")
    by_level = sorted(branches, key=lambda branch: branch.depth)
    used = [candidates[at] for at in dict.fromkeys(a for s in by_level for a in s.conditions)]
    source, kpi, unit = question.source_rows(), question.kpi, question.unit
    outline = [(node.depth, node.segment) for node in nodes]
    tree = as_tree(
        question.about(used),
        nodes,
        unlabelled,
        growth.pruning,
        lambda: [nodes_query(source, kpi, used, outline, unit)],
    )
    return replace(tree, is_automatic=True)


def _nodes(cells: Coded, branches: Sequence[Branch]) -> list[Node]:
    question = cells.question
    outline = [(branch.depth, cells.segment(branch.conditions)) for branch in branches]
    if question.unit is not None:
        rows = question.source_rows()
        query = nodes_query(rows, question.kpi, question.dimensions, outline, question.unit)
        found = question.reader.engine.fetch(query)
        return [
            Node(*place, count(n), *estimate)
            for place, (_, _, n, *estimate) in zip(outline, found, strict=True)
        ]
    sums = [cells.node_sums(branch.sums) for branch in branches]
    measured = estimates.from_sums(question.kpi.kind, sums, question.reader.engine)
    nodes, overall = [], measured[0].kpi
    path_n = [measured[0].n]
    for (depth, segment), (n, kpi, low, high, entropy), own in zip(
        outline, measured, sums, strict=True
    ):
        path_n[depth + 1 :] = [n]
        lift = kpi / overall if kpi is not None and overall else None
        nodes.append(Node(depth, segment, n, kpi, low, high, n / path_n[depth], lift, entropy, own))
    return nodes
