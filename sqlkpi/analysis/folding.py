"""Folds a tree's lesser values into exact "other" nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlkpi.analysis.estimates import Estimate
from sqlkpi.results.tree import Node
from sqlkpi.spec.segment import Range, Segment, last_condition

SCREEN_LINES = 48
_FEWEST_SHOWN = 2

Pool = Callable[[Sequence[Segment], Sequence[Sequence[Node]]], Sequence[Estimate]]
"""Estimates "other" nodes, given their segments and the nodes folded into each."""


@dataclass
class Branch:
    node: Node
    children: list["Branch"] = field(default_factory=list)


@dataclass(frozen=True)
class _Fold:
    parent: Node
    members: list[Node]


def branches_of(nodes: Sequence[Node]) -> Branch:
    """The root, with each node's children largest first."""
    path = [Branch(nodes[0])]
    every = [path[0]]
    for node in nodes[1:]:
        del path[node.depth :]
        path.append(Branch(node))
        path[-2].children.append(path[-1])
        every.append(path[-1])
    for branch in every:
        if len(branch.children) > 1:
            branch.children.sort(key=lambda child: (-child.node.n, str(_value(child.node))))
    return path[0]


def fold(nodes: Sequence[Node], pool: Pool, top: int | None, min_n: float) -> list[Node]:
    """Under each node, the `top` largest children of at least `min_n` rows, then one "other"."""
    levels = max(node.depth for node in nodes)
    return _settle(_plan(branches_of(nodes), [top or len(nodes)] * levels, min_n, 0), pool)


def fit_screen(nodes: Sequence[Node], pool: Pool) -> list[Node]:
    """As many values on each level as fit, upper levels first. Deep levels go if they must."""
    root = branches_of(nodes)

    def plan(tops: list[int]) -> list[Node | _Fold]:
        return _plan(root, tops, 0, spare=1)

    tops = [len(nodes)] * max(node.depth for node in nodes)
    if len(nodes) <= SCREEN_LINES * 5 // 4:
        return _settle(plan(tops), pool)
    tops = [_FEWEST_SHOWN] * min(len(tops), 8)
    while len(plan(tops)) > SCREEN_LINES * 5 // 4:
        tops.pop()
    for _ in range(SCREEN_LINES):
        for level in range(len(tops)):
            wider = [top + (at == level) for at, top in enumerate(tops)]
            if len(plan(wider)) <= SCREEN_LINES:
                tops = wider
    return _settle(plan(tops), pool)


def _plan(branch: Branch, tops: Sequence[int], min_n: float, spare: int) -> list[Node | _Fold]:
    """`spare` more children than the top are shown rather than folded."""
    planned: list[Node | _Fold] = [branch.node]
    if not tops:
        return planned
    children = branch.children
    shown = children if len(children) <= tops[0] + spare else children[: tops[0]]
    shown = [child for child in shown if child.node.n >= min_n]
    rest = [child.node for child in children[len(shown) :]]
    if shown and isinstance(_value(shown[0].node), Range | int | float):
        shown = sorted(shown, key=lambda child: _position(_value(child.node)))
    for child in shown:
        planned += _plan(child, tops[1:], min_n, spare)
    return [*planned, _Fold(branch.node, rest)] if rest else planned


def _settle(planned: Sequence[Node | _Fold], pool: Pool) -> list[Node]:
    folds = [each for each in planned if isinstance(each, _Fold)]
    segments = list(map(_other_segment, folds))
    others = iter(zip(segments, pool(segments, [each.members for each in folds]), strict=True))
    nodes: list[Node] = []
    for each in planned:
        if not isinstance(each, _Fold):
            nodes.append(each)
            continue
        segment, (n, kpi, low, high, entropy) = next(others)
        lift = kpi / nodes[0].kpi if kpi is not None and nodes[0].kpi else None
        estimate = (n, kpi, low, high, n / each.parent.n, lift, entropy)
        nodes.append(Node(each.parent.depth + 1, segment, *estimate, is_other=True))
    return nodes


def _other_segment(fold: _Fold) -> Segment:
    # From a member, not the parent: a dimension that is split again moves to the end.
    segment = fold.members[0].segment
    return {**segment, last_condition(segment)[0]: _values(fold.members)}


def _value(node: Node) -> object:
    return last_condition(node.segment)[1]


def _values(nodes: Sequence[Node]) -> tuple[object, ...]:
    values = map(_value, nodes)
    return tuple(
        one for value in values for one in (value if isinstance(value, tuple) else [value])
    )


def _position(value: object) -> float:
    if isinstance(value, Range):
        return float("-inf") if value.min is None else value.min
    return value if isinstance(value, int | float) else float("inf")
