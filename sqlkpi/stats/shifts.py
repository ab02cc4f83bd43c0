"""Fits shifts in how counts divide between two periods.

A group's odds of a count falling in the later period are exp(design @ shifts). Leading axes hold
rival models, which are fitted together.
"""

import numpy as np
from scipy.special import expit, rel_entr

from sqlkpi.stats.arrays import Floats, Mask, distinct_columns

_STEPS = 40
_LONGEST_STEP = 2.0
# Keeps a shift finite for a segment that is in one period only, and overlapping ones apart.
_RIDGE = 1e-10


def deviance(counts: Floats, part: Floats) -> Floats:
    """Each group's misfit, if `part` of its counts were expected in the later period."""
    before, after = counts
    both = before + after
    part = np.clip(part, 1e-15, 1 - 1e-15)
    misfit: Floats = 2 * (rel_entr(after, both * part) + rel_entr(before, both * (1 - part)))
    return np.maximum(misfit, 0)


def fit_shifts(design: Floats, before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """The shifts, of which the first is common to all groups, and each group's fitted part."""
    both = before + after
    size = both.sum(axis=-1)[..., None] + 1e-300
    crossed = design.swapaxes(-1, -2)
    ridge = _RIDGE * (size * 1e-3 + (crossed @ both[..., None])[..., 0])
    shifts = np.zeros(ridge.shape)
    shifts[..., :1] = np.log((after.sum(axis=-1)[..., None] / size).clip(1e-9))
    shifts[..., :1] -= np.log((before.sum(axis=-1)[..., None] / size).clip(1e-9))
    identity = np.eye(shifts.shape[-1])
    for step in range(_STEPS):
        part = expit((design @ shifts[..., None])[..., 0])
        slope = (crossed @ (after - both * part)[..., None])[..., 0] - ridge * shifts
        curve = crossed @ (design * (both * part * (1 - part))[..., None])
        move = np.linalg.solve(curve + ridge[..., None] * identity, slope[..., None])[..., 0]
        longest = np.abs(move).max(axis=-1, keepdims=True)
        # Newton's steps can swing back and forth around the answer; shorter ones cannot.
        limit = _LONGEST_STEP * 0.95**step
        shifts += move * limit / np.maximum(longest, limit)
        if longest.max() < 1e-7:
            break
    return shifts, expit((design @ shifts[..., None])[..., 0])


class ShiftModel:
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
