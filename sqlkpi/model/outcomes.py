"""The two kinds of outcome that a tree learns, as arithmetic on tallies.

A tally is a row of sums that add up: the rows of each class, or for a mean the rows, the total and
the total of squares.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlkpi.spec.kpi import Kpi, KpiKind

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

_TINY = 1e-15


@dataclass(frozen=True)
class Classes:
    sums: tuple[str, ...]
    """The names, in `terms_of`, of what the engine adds up."""

    def tallies(self, sums: Floats) -> Floats:
        if self.sums == ("n", "total"):
            sums = np.column_stack([np.maximum(sums[:, 0] - sums[:, 1], 0), sums[:, 1]])
        return _rounded(sums)

    def size(self, tallies: Floats) -> Floats:
        return np.asarray(tallies @ np.ones(tallies.shape[-1]))

    def totals(self, tallies: Floats) -> Floats:
        """Divided by `size`, they are what a node predicts."""
        return tallies

    def variance(self, whole: Floats) -> Floats:
        """Of each of the totals, in one row."""
        shares = whole / self.size(whole)
        return shares * (1 - shares)

    def loss(self, tallies: Floats, predicted: Floats) -> Floats:
        """Summed over the rows: log loss in nats."""
        return np.asarray(-(tallies * np.log(np.maximum(predicted, _TINY))).sum(-1))

    def nat(self, whole: Floats) -> float:
        """The loss that is worth one nat of evidence."""
        return 1.0

    def savings_squared(self, tallies: Floats, predicted: Floats, constant: Floats) -> float:
        """The sum over rows of the square of the loss saved against a constant."""
        saved = np.log(np.maximum(predicted, _TINY) / np.maximum(constant, _TINY))
        return float((tallies * saved**2).sum())

    def draw(
        self, tallies: Floats, share: float, rng: np.random.Generator, tilt: Floats | float = 0.0
    ) -> Floats:
        """The tallies of a random share of the rows."""
        return _draw_counts(tallies, 1 / (1 + np.exp(-_logit(share) - tilt)), rng)

    def tilt(self, tallies: Floats, drawn: Floats, share: float) -> Floats:
        """What makes `draw` give `drawn` on average, however the tallies are divided up."""
        return np.asarray(_logit((drawn + share) / (tallies + 1)) - _logit(share))

    def stepped(self, start: Floats, step: Floats, measured_from: Floats) -> Floats:
        """`start`, changed as `step` changes `measured_from`. In proportion, to stay a share."""
        moved = start * (1 + step / np.maximum(measured_from, _TINY))
        return np.asarray(moved / moved.sum(1, keepdims=True))

    def examples(self, tallies: Floats) -> tuple[Ints, NDArray[Any], Floats]:
        """For scikit-learn: each example's cell, outcome and weight."""
        cells, classes = np.nonzero(tallies > 0)
        return cells, classes, tallies[cells, classes]


@dataclass(frozen=True)
class Means:
    sums: tuple[str, ...] = ("n", "dev", "dev_sq")

    def tallies(self, sums: Floats) -> Floats:
        return _rounded(sums)

    def size(self, tallies: Floats) -> Floats:
        return tallies[..., 0]

    def totals(self, tallies: Floats) -> Floats:
        return tallies[..., 1:2]

    def variance(self, whole: Floats) -> Floats:
        n, total, squares = whole
        return np.array([max(squares / n - (total / n) ** 2, 0)])

    def loss(self, tallies: Floats, predicted: Floats) -> Floats:
        """Summed over the rows: squared error."""
        n, total, squares = np.moveaxis(tallies, -1, 0)
        return np.asarray(squares - predicted[..., 0] * (2 * total - n * predicted[..., 0]))

    def nat(self, whole: Floats) -> float:
        return 2 * float(self.variance(whole)[0]) or 1.0

    def savings_squared(self, tallies: Floats, predicted: Floats, constant: Floats) -> float:
        gap, midway = (predicted - constant)[:, 0], (predicted + constant) / 2
        return float(4 * gap**2 @ self.loss(tallies, midway))

    def draw(
        self, tallies: Floats, share: float, rng: np.random.Generator, tilt: Floats | float = 0.0
    ) -> Floats:
        """A cell's single rows are unknown, but squared error needs only that the drawn total has
        the mean and variance of a real draw's. For a cell of one or two rows it is a real draw."""
        n, total, squares = tallies.T
        drawn = _draw_counts(n, share, rng)
        rows, rest = np.maximum(n, _TINY), n - drawn
        within = np.maximum(squares - total**2 / rows, 0)
        between = within / np.maximum(n - 1, 1) * (drawn > 0) * (rest > 0)
        shift = rng.choice([-1, 1], len(n)) * np.sqrt(between * drawn * rest / rows)
        shift += drawn * (rest > 0) * np.ravel(tilt)
        drawn_total = total * drawn / rows + shift
        freedom = np.maximum(drawn - 1, 0)
        portion = freedom / np.maximum(freedom + np.maximum(rest - 1, 0), _TINY)
        drawn_squares = drawn_total**2 / np.maximum(drawn, _TINY) + (within - between) * portion
        whole = np.column_stack([drawn, drawn_total, drawn_squares])
        return np.where((rest > 0)[:, None], whole, tallies)

    def tilt(self, tallies: Floats, drawn: Floats, share: float) -> Floats:
        return (means(self, drawn) - means(self, tallies)) * (drawn[:, :1] > 0)

    def stepped(self, start: Floats, step: Floats, measured_from: Floats) -> Floats:
        return start + step

    def examples(self, tallies: Floats) -> tuple[Ints, NDArray[Any], Floats]:
        cells = np.flatnonzero(tallies[:, 0] > 0)
        # In standard deviations, as scikit-learn takes a very small variance for none.
        spread = np.sqrt(self.nat(tallies.sum(0)))
        return cells, tallies[cells, 1] / tallies[cells, 0] / spread, tallies[cells, 0]


Outcome = Classes | Means


def outcome_of(kpi: Kpi) -> Outcome:
    if kpi.kind is KpiKind.CLASSES:
        return Classes(tuple(f"class_{at}" for at in range(len(kpi.classes))))
    return Means() if kpi.kind is KpiKind.MEAN else Classes(("n", "total"))


def means(outcome: Outcome, tallies: Floats) -> Floats:
    """0 where there are no rows."""
    return outcome.totals(tallies) / np.maximum(outcome.size(tallies), _TINY)[..., None]


def added_up(tallies: Floats, positions: Ints, count: int) -> Floats:
    return np.column_stack([np.bincount(positions, sums, count) for sums in tallies.T])


def _draw_counts(counts: Floats, share: Floats | float, rng: np.random.Generator) -> Floats:
    """What a fractional weight leaves over goes to one side, like a row."""
    whole = np.floor(counts)
    drawn = rng.binomial(whole.astype(np.int64), share)
    return np.asarray(drawn + (counts - whole) * (rng.random(counts.shape) < share))


def _logit(share: Floats | float) -> Any:
    return np.log(share / (1 - share))


def _rounded(sums: Floats) -> Floats:
    """Without the last bits, which depend on the order in which the engine added."""
    fraction, exponent = np.frexp(sums)
    return np.asarray(np.ldexp(np.round(fraction * 2**36), exponent - 36))
