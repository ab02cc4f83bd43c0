"""Picks how hard to prune and to shrink, by the loss on rows that a tree was not grown from."""

from collections.abc import Sequence

import numpy as np

from sqlkpi.model.cells import Cells
from sqlkpi.model.growing import Grown, Setting, Size
from sqlkpi.model.holdout import folds
from sqlkpi.model.outcomes import Floats

_PRICES = (1e12, 100, 50, 25, 16, 12, 9, 7, 5.5, 4, 3, 2, 1)
_PULLS = (1, 3, 10, 20, 40, 80, 160, 400, 1000, 3000)
# In nats. Between trees that do about as well, the smaller is easier to read.
_WORTH_OF_A_LEAF = 0.05
# Few rows are divided into folds several times over, as one division says little.
_ROWS_TO_TRY = 8_000
_MOST_ROUNDS = 3


def cross_validated(cells: Cells, tallies: Floats, size: Size, rng: np.random.Generator) -> Setting:
    n = cells.outcome.size(tallies).sum()
    rounds = int(np.clip(_ROWS_TO_TRY // n, 1, _MOST_ROUNDS))
    trials = [
        (Grown(cells, tallies - fold, size), fold)
        for _ in range(rounds)
        for fold in folds(cells, tallies, rng)
        if cells.outcome.size(tallies - fold).any()
    ]
    return best_setting(trials)


def best_setting(trials: Sequence[tuple[Grown, Floats]]) -> Setting:
    """Each trial is a tree and the tallies to try it on."""
    losses = np.zeros((len(_PRICES), len(_PULLS)))
    for grown, tallies in trials:
        outcome, tried = grown.outcome, grown.in_nodes(tallies)
        leaves = np.array([grown.leaves(price) for price in _PRICES])
        by_node = np.array([outcome.loss(tried, grown.estimates(pull)) for pull in _PULLS])
        losses += leaves @ by_node.T / outcome.nat(grown.tallies[0] + tried[0])
        losses += _WORTH_OF_A_LEAF * leaves.sum(1, keepdims=True)
    price, pull = np.unravel_index(losses.round(6).argmin(), losses.shape)
    return Setting(_PRICES[price], _PULLS[pull])
