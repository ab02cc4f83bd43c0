"""Whether the KPI differs between two sets of rows, for many pairs of sets at once."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, xlogy

from sqlkpi.stats.arrays import Floats, divide

_TINY = 1e-300


@dataclass(frozen=True)
class Contrast:
    """Reads arrays whose first axis holds the sums of a cell."""

    places: Mapping[str, int]
    """Where each sum is on that axis. Sums that are always equal share a place."""
    is_rate: bool
    correlation: float = 0.0

    def of(self, sums: Floats, name: str) -> Floats:
        found: Floats = sums[self.places[name]]
        return found

    def level(self, sums: Floats) -> Floats:
        """The KPI, less its centre."""
        return divide(self.of(sums, "dev"), self.of(sums, "base"))

    def inflation(self, sums: Floats) -> Floats:
        """How many of these rows are worth one independent row."""
        if "pairs" not in self.places:
            return np.ones(sums.shape[1:])
        return 1 + self.correlation * divide(self.of(sums, "pairs"), self.of(sums, "n"))

    def squares(self, sums: Floats, level: Floats) -> Floats:
        """The sum of the rows' squared distances from a level."""
        dev_sq, dev_base, base_sq = (self.of(sums, s) for s in ("dev_sq", "dev_base", "base_sq"))
        squares = dev_sq - 2 * level * dev_base + level * level * base_sq
        # What is left of a constant KPI is rounding, not spread.
        return np.where(squares > 1e-12 * dev_sq, squares, 0.0)

    def z(self, inside: Floats, whole: Floats, *, cautious: bool = True) -> Floats:
        """In standard errors, how far the KPI inside is above that of the rest of the whole.

        `cautious` corrects a rate for continuity, which the far tail of a rare outcome needs.
        """
        outside = whole - inside
        n_in, n_out = self.of(inside, "n"), self.of(outside, "n")
        with np.errstate(all="ignore"):
            if self.is_rate:
                z = self._rate_z(inside, outside, 0.5 if cautious else 0.0)
            else:
                z = self._mean_z(inside, outside, whole)
        least = 1e-12 * (n_in + n_out)
        return np.where((n_in > least) & (n_out > least) & np.isfinite(z), z, 0.0)

    def _rate_z(self, inside: Floats, outside: Floats, continuity: float) -> Floats:
        """The signed root of G. Unlike Pearson's statistic, it holds where few rows convert."""
        (n_in, hits_in), (n_out, hits_out) = (
            [self.of(side, name) / self.inflation(side) for name in ("n", "dev")]
            for side in (inside, outside)
        )
        rate = (hits_in + hits_out) / (n_in + n_out)
        excess = hits_in - n_in * rate
        excess = np.sign(excess) * np.maximum(np.abs(excess) - continuity, 0)
        half_g = (
            _surprise(n_in * rate, excess)
            + _surprise(n_in * (1 - rate), -excess)
            + _surprise(n_out * rate, -excess)
            + _surprise(n_out * (1 - rate), excess)
        )
        z: Floats = np.sign(excess) * np.sqrt(2 * np.maximum(half_g, 0))
        return z

    def _mean_z(self, inside: Floats, outside: Floats, whole: Floats) -> Floats:
        """Each side's variance is the pooled one or its own, whichever is larger.

        So neither one big order nor a run of zeros looks like an effect.
        """
        level = self.level(whole)
        pooled = self.squares(whole, level) / self.of(whole, "n")
        variance_in, variance_out = (
            np.maximum(self.of(side, "n") * pooled, self.squares(side, level))
            * self.inflation(side)
            for side in (inside, outside)
        )
        base = self.of(inside, "base")
        part = base / self.of(whole, "base")
        excess = (self.of(inside, "dev") - level * base) * np.sign(base)
        z = excess / np.sqrt(variance_in * (1 - part) ** 2 + variance_out * part**2)
        return np.where((part > 0) & (part < 1) & (pooled > 0), z, 0.0)


def _surprise(expected: Floats, excess: Floats) -> Floats:
    seen = np.maximum(expected + excess, 0)
    found: Floats = xlogy(seen, seen / np.maximum(expected, _TINY))
    return found


def evidence(z: Floats, tried: Floats | float) -> Floats:
    """-ln of the two-sided p-value, once Bonferroni's correction for `tried` tests is made."""
    found: Floats = -log_ndtr(-np.abs(z)) - np.log(2 * tried)
    return found
