"""A tree grown by scikit-learn, and each way of pruning it and of shrinking its estimates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sqlkpi.model.cells import Cells
from sqlkpi.model.encoding import encoded, features_of
from sqlkpi.model.outcomes import Floats, Ints, Means, added_up, means

_MOST_LEAVES = 512
_MOST_UNPRUNED_LEAVES = 10_000
# Shares move in proportion, so each round closes only most of the gap.
_BALANCING_ROUNDS = 3


@dataclass(frozen=True)
class Size:
    depth: int | None = None
    min_n: float | None = None
    prune: bool = True


@dataclass(frozen=True)
class Setting:
    price: float = 0.0
    """The evidence, in nats, that each split has to bring."""
    pull: float = 0.0
    """How many rows' worth of its parent's estimate go into a node's."""


class Grown:
    def __init__(self, cells: Cells, tallies: Floats, size: Size) -> None:
        self.outcome = outcome = cells.outcome
        self.features = features_of(cells, tallies, pool=size.prune)
        matrix = encoded(cells, self.features)
        examples, outcomes, weights = outcome.examples(tallies)
        learner = _learner(isinstance(outcome, Means), size, float(weights.sum()))
        self.tree = learner.fit(matrix[examples], outcomes, sample_weight=weights).tree_
        self._leaf_of_cell = self.tree.apply(matrix)
        self.left, self.right = self.tree.children_left, self.tree.children_right
        self._levels = []
        """The nodes that split, by depth."""
        level = np.array([0])
        while len(level := level[self.left[level] >= 0]):
            self._levels.append(level)
            level = np.concatenate([self.left[level], self.right[level]])
        self.tallies = self.in_nodes(tallies)
        self._trust = self._trust_in_splits(cells, outcome.size(tallies))
        self._expected = self._trusted_means()

    def in_nodes(self, tallies: Floats) -> Floats:
        """The cells' tallies, added up in each node."""
        sums = added_up(tallies, self._leaf_of_cell, self.tree.node_count)
        for level in reversed(self._levels):
            sums[level] = sums[self.left[level]] + sums[self.right[level]]
        return sums

    def leaves(self, price: float) -> NDArray[np.bool_]:
        """Which nodes end the tree that is best when each split costs `price`."""
        outcome, ends = self.outcome, self.left < 0
        loss = outcome.loss(self.tallies, means(outcome, self.tallies)) / outcome.nat(
            self.tallies[0]
        )
        worth = np.zeros(len(ends))
        for level in reversed(self._levels) if price else ():
            left, right = self.left[level], self.right[level]
            saved = (loss[level] - loss[left] - loss[right]) * self._trust[level] ** 2
            worth[level] = np.maximum(saved - price + worth[left] + worth[right], 0)
            ends[level] = worth[level] == 0
        reached = np.arange(len(ends)) == 0
        for level in self._levels:
            reached[self.left[level]] = reached[self.right[level]] = reached[level] & ~ends[level]
        return np.asarray(reached & ends)

    def estimates(self, pull: float) -> Floats:
        """Each node's, drawn towards its parent's: the fewer its rows, the further."""
        sizes, found = self.outcome.size(self.tallies), self._expected.copy()
        for level in self._levels if pull else ():
            for child in (self.left[level], self.right[level]):
                share = (pull / (sizes[child] + pull))[:, None]
                found[child] += share * (found[level] - found[child])
            self._balance(found, level, sizes)
        return found

    def _balance(self, found: Floats, parents: Ints, sizes: Floats) -> None:
        """Moves siblings together until they average to their parent, as the smaller was drawn
        further. Otherwise a rare outcome, which gathers in small nodes, is predicted too seldom."""
        pair = self.left[parents], self.right[parents]
        for _ in range(_BALANCING_ROUNDS):
            left, right = (found[child] * sizes[child, None] for child in pair)
            mean = (left + right) / sizes[parents, None]
            for child in pair:
                found[child] = self.outcome.stepped(found[child], found[parents] - mean, mean)

    def _trust_in_splits(self, cells: Cells, sizes: Floats) -> Floats:
        found = np.ones(self.tree.node_count)
        for at, feature in enumerate(self.features):
            if feature.trust is not None and feature.trust.min() < 1:
                trusted = sizes * feature.trust[cells.positions[feature.axis]]
                rows, sums = self.in_nodes(np.column_stack([sizes, trusted])).T
                found = np.where(self.tree.feature == at, sums / rows, found)
        return found

    def _trusted_means(self) -> Floats:
        """The nodes' means, with only the trusted part of each step from a parent."""
        observed = means(self.outcome, self.tallies)
        found = observed.copy()
        for level in self._levels if self._trust.min() < 1 else ():
            for child in (self.left[level], self.right[level]):
                step = (observed[child] - observed[level]) * self._trust[level, None]
                found[child] = self.outcome.stepped(found[level], step, observed[level])
        return found


def _learner(is_regression: bool, size: Size, n: float) -> Any:
    fewest = size.min_n
    if fewest is None:
        fewest = min(n**0.5 / 5, 50) if size.prune else 0
    shape = {
        "max_depth": size.depth,
        "max_leaf_nodes": _MOST_LEAVES if size.prune else _MOST_UNPRUNED_LEAVES,
        # Just under, so that rounding does not refuse a leaf of exactly that size.
        "min_weight_fraction_leaf": min(fewest / n * (1 - 1e-9), 0.5),
        "random_state": 0,
    }
    if size.depth == 0 or fewest > n / 2:
        shape |= {"max_depth": 1, "min_samples_split": 2**31}
    if is_regression:
        return DecisionTreeRegressor(**shape)
    return DecisionTreeClassifier(criterion="entropy", **shape)
