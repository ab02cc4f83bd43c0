"""What some sets of cells, each with a shift of its own, explain of a contrast."""

import numpy as np
from scipy.special import expit

from sqlkpi.analysis.why.grid import Mask, distinct_columns
from sqlkpi.stats.independence import Floats
from sqlkpi.stats.shifts import deviance, fit_shifts


class Model:
    """A common shift, and one more for each of some sets of cells."""

    def __init__(self, counts: Floats, masks: Mask) -> None:
        self.counts = counts
        first, self._group = distinct_columns(masks)
        self._design = np.column_stack([np.ones(len(first)), masks[:, first].T])
        self._sums = np.stack([np.bincount(self._group, each) for each in counts])
        self.shifts, parts = fit_shifts(self._design, *self._sums)
        self._parts = parts
        self.part: Floats = parts[self._group]
        """Of each cell's counts, what the model expects in the later period."""

    def without_last(self) -> Floats:
        """`part`, had the last set of cells not shifted."""
        parts: Floats = expit(self._design[:, :-1] @ self.shifts[:-1])
        return parts[self._group]

    def gains(self, masks: Mask) -> tuple[Floats, Floats]:
        """For each mask added alone: the gain in deviance, and the common shift that remains."""
        groups, terms = self._design.shape
        rival, cell = np.nonzero(masks)
        slot = rival * groups + self._group[cell]
        inside = np.stack(
            [np.bincount(slot, each[cell], len(masks) * groups) for each in self.counts]
        ).reshape(2, len(masks), groups)
        before, after = np.concatenate([inside, (self._sums[:, None] - inside).clip(0)], axis=2)
        design = np.zeros((2 * groups, terms + 1))
        design[:, :terms], design[:groups, terms] = np.tile(self._design, (2, 1)), 1
        shifts, parts = fit_shifts(design, before, after)
        gain = deviance(np.stack([before, after]), np.tile(self._parts, 2)) - deviance(
            np.stack([before, after]), parts
        )
        return gain.sum(axis=1).clip(0), shifts[:, 0]
