"""Cells as the numbers that scikit-learn splits on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlkpi.model.cells import COMMON, NO_NUMBER, Cells, along, is_ordered, smoothed, trust_in
from sqlkpi.model.outcomes import Floats, Ints

_MOST_ORDERINGS = 6


@dataclass(frozen=True)
class Feature:
    axis: int
    ranks: Ints | None = None
    """For labels: each group's place in order of outcome, then that of labels never seen."""
    trust: Floats | None = None
    """For labels: `trust_in` each group."""


def features_of(cells: Cells, tallies: Floats, *, pool: bool) -> list[Feature]:
    """Ordered by outcome, labels need one cut where one column for each would need many.

    With `pool`, labels with too few rows to tell apart share the place of those never seen.
    """
    outcome, features = cells.outcome, []
    totals = outcome.totals(tallies.sum(0))
    targets = np.argsort(-totals, kind="stable")[:_MOST_ORDERINGS] if len(totals) > 2 else [-1]
    for at, axis in enumerate(cells.axes):
        if is_ordered(axis.dimension):
            features.append(Feature(at))
            continue
        sums = along(cells, at, tallies)
        sizes = outcome.size(sums)
        apart, strength = smoothed(outcome, sums)
        fewest = min(strength / 4, sizes.sum() * COMMON) if pool and axis.other is None else 0
        is_pooled = (sizes < fewest) | (sizes == 0)
        if is_pooled.sum() == 1:
            is_pooled = sizes == 0
        kept = np.flatnonzero(~is_pooled)
        trust = (
            np.where(is_pooled, 1, trust_in(sizes, strength)) if axis.trust is None else axis.trust
        )
        for target in targets if len(sizes) > 2 else targets[:1]:
            places = np.append(apart[kept, target], 0).argsort(kind="stable").argsort()
            ranks = np.full(len(sizes) + 1, places[-1])
            ranks[kept] = places[:-1]
            if axis.other is not None:
                ranks[-1] = ranks[axis.other]
            features.append(Feature(at, ranks, trust if pool else None))
    return features


def encoded(cells: Cells, features: list[Feature]) -> NDArray[np.float32]:
    """Positions, not the numbers themselves, which scikit-learn would round to 32 bits."""
    matrix = np.zeros((len(cells.tallies), max(len(features), 1)), np.float32)
    for at, feature in enumerate(features):
        positions = cells.positions[feature.axis]
        if feature.ranks is None:
            matrix[:, at] = np.where(positions == NO_NUMBER, np.nan, positions)
        else:
            matrix[:, at] = feature.ranks[positions]
    return matrix
