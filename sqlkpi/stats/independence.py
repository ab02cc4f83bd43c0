"""Whether an outcome depends on a dimension, with p-values that hold for sparse values too.

Each row of the inputs describes `copies` values of the dimension that have the same sums.
`inflation` is how many of a value's rows are worth one independent row.
"""

import numpy as np
from scipy.special import chdtrc, xlogy

from sqlkpi.stats.arrays import Floats

_ENOUGH_EXPECTED = 5
_FIRST_DRAWS = 64
_MOST_DRAWS = 2_000
_MOST_SIMULATED_COUNTS = 2_000_000
# numpy's hypergeometric draws take fewer than 1e9 items.
_MOST_ROWS = 9e8


def class_p_value(counts: Floats, copies: Floats, inflation: Floats) -> float:
    """The G-test of a table of values by classes, against shuffled tables where it is sparse."""
    counts = counts[:, counts.sum(axis=0) > 0] / inflation[:, None]
    freedom = (copies.sum() - 1) * (counts.shape[1] - 1)
    if freedom <= 0:
        return 1.0
    sizes, classes = counts.sum(axis=1), copies @ counts
    expected = np.outer(sizes, classes / classes.sum())
    statistic = max(2 * float(copies @ xlogy(counts, counts / expected).sum(axis=1)), 0.0)
    if expected.min() >= _ENOUGH_EXPECTED:
        # Williams's correction: G runs a little high on a small table.
        rows = classes.sum()
        excess = (rows * (copies @ (1 / sizes)) - 1) * (rows * (1 / classes).sum() - 1)
        return float(chdtrc(freedom, statistic / (1 + excess / (6 * rows * freedom))))
    if statistic > 3 * freedom + 100:
        # Sparseness inflates G by well under a half, so no shuffle would come near.
        return float(chdtrc(freedom, statistic / 1.5))
    return _shuffled_p_value(statistic, np.sort(np.repeat(sizes, copies.astype(int))), classes)


def _shuffled_p_value(statistic: float, sizes: Floats, classes: Floats) -> float:
    # A value this large is normal already, and capping it keeps the total within numpy's reach.
    whole_sizes = np.clip(np.rint(sizes), 1, _MOST_ROWS / len(sizes)).astype(np.int64)
    rows = int(whole_sizes.sum())
    ends = np.rint(np.cumsum(np.sort(classes)) / classes.sum() * rows).astype(np.int64)
    whole_classes = np.diff(ends, prepend=0)
    fixed = xlogy(whole_sizes, whole_sizes).sum() + xlogy(whole_classes, whole_classes / rows).sum()
    random = np.random.default_rng(0)

    def shuffled() -> float:
        left, total = whole_sizes, 0.0
        for class_size in whole_classes[:-1]:
            drawn = random.multivariate_hypergeometric(left, class_size)
            left = left - drawn
            total += xlogy(drawn, drawn).sum()
        return float(2 * (total + xlogy(left, left).sum() - fixed))

    affordable = _MOST_SIMULATED_COUNTS // (len(sizes) * len(classes))
    draws = [shuffled() for _ in range(min(_FIRST_DRAWS, max(affordable, 16)))]
    if 1e-6 < _tail(statistic, np.array(draws)) < 0.25:
        draws += [shuffled() for _ in range(min(affordable, _MOST_DRAWS) - len(draws))]
    return _tail(statistic, np.array(draws))


def _tail(statistic: float, draws: Floats) -> float:
    """The share of draws that reach the statistic; beyond them, a chi-squared fitted to them."""
    hits = int(np.sum(draws >= statistic - 1e-6 * (1 + statistic)))
    # A standard error is added, so that a lucky run of draws does not make noise significant.
    reached = min((hits + hits**0.5) / len(draws), 1.0)
    mean, variance = float(draws.mean()), float(draws.var())
    if hits >= 10 or mean <= 0 or variance < 1e-9:
        return max(reached, 1 / (len(draws) + 1))
    # Widened for the error of a variance taken from few draws.
    scale = variance * (1 + 2 * np.sqrt(2 / len(draws))) / (2 * mean)
    return max(reached, float(chdtrc(mean / scale, statistic / scale)))


def mean_p_value(
    n: Floats, residual: Floats, residual_sq: Floats, copies: Floats, inflation: Floats
) -> float:
    """Whether values' means differ, from each one's sums of distances from the overall mean.

    A value's variance is the pooled one or its own, whichever is larger. So neither one big order
    nor a run of zeros in a small value, as revenue has both, looks like an effect.
    """
    pooled = float(copies @ residual_sq / (copies @ n))
    if copies.sum() < 2 or not pooled > 0:
        return 1.0
    variance = np.maximum(n * pooled, residual_sq) * inflation
    return float(chdtrc(copies.sum() - 1, copies @ (residual**2 / variance)))
