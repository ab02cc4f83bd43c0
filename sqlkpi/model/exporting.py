"""A grown tree as plain data, in the source's own values."""

import math
from dataclasses import replace

import numpy as np

from sqlkpi.model.cells import NO_NUMBER, Cells, along
from sqlkpi.model.encoding import Feature
from sqlkpi.model.growing import Grown, Setting
from sqlkpi.model.outcomes import Means, means
from sqlkpi.spec.model import Input, Node, Split

_PRESENT_OR_MISSING = 2**31


def exported(
    cells: Cells, grown: Grown, setting: Setting, centre: float
) -> tuple[tuple[Input, ...], tuple[Node, ...]]:
    """The inputs keep only the edges and the groups that the pruned tree tells apart."""
    tree, is_leaf = grown.tree, grown.leaves(setting.price)
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        waiting += [] if is_leaf[node] else [grown.right[node], grown.left[node]]
    places = {node: at for at, node in enumerate(order)}
    cuts = {
        node: math.floor(min(tree.threshold[node], _PRESENT_OR_MISSING - 1)) + 1
        for node in order
        if not is_leaf[node]
    }
    used: dict[int, set[int]] = {}
    for node, cut in cuts.items():
        used.setdefault(tree.feature[node], set()).add(cut)
    kept = {feature: sorted(used[feature]) for feature in sorted(used)}
    sizes, is_mean = cells.outcome.size(grown.tallies), isinstance(cells.outcome, Means)

    def split(node: int) -> Split:
        feature, left, right = tree.feature[node], grown.left[node], grown.right[node]
        missing = cells.axes[grown.features[feature].axis].missing
        if missing is None:
            missing_left = sizes[left] >= sizes[right]
        else:
            is_apart = missing == NO_NUMBER
            missing_left = tree.missing_go_to_left[node] if is_apart else missing < cuts[node]
        cut = kept[feature].index(cuts[node]) + 1
        return Split(
            list(kept).index(feature), cut, bool(missing_left), places[left], places[right]
        )

    values = (grown.estimates(setting.pull) + centre).tolist()
    observed = (means(cells.outcome, grown.tallies) + centre).tolist()
    nodes = tuple(
        Node(
            float(sizes[n]),
            tuple(values[n]),
            tuple(observed[n]),
            split(n) if n in cuts else None,
            float(cells.outcome.variance(grown.tallies[n])[0]) if is_mean else None,
        )
        for n in order
    )
    return tuple(_input(cells, grown.features[at], kept[at]) for at in kept), nodes


def _input(cells: Cells, feature: Feature, cuts: list[int]) -> Input:
    axis = cells.axes[feature.axis]
    if feature.ranks is None:
        edges = tuple(axis.edge(cut) for cut in cuts if cut != _PRESENT_OR_MISSING)
        had_missing = () if axis.missing is None else ((None,),)
        return Input(replace(axis.dimension, edges=edges), had_missing)
    *positions, other = np.searchsorted(cuts, feature.ranks, side="right").tolist()
    groups: list[list[object]] = [[] for _ in range(len(cuts) + 1)]
    # Commonest first, for where a long list is cut short.
    sizes = cells.outcome.size(along(cells, feature.axis, cells.tallies))
    for at in np.argsort(-sizes, kind="stable"):
        groups[positions[at]] += axis.groups[at]
    return Input(axis.dimension, tuple(map(tuple, groups)), other)
