"""Which of several overlapping segments are needed to account for the KPI.

The inputs describe patterns: groups of rows that are in just the same segments.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import expit, logit, xlogy

from sqlkpi.stats.arrays import Floats, divide
from sqlkpi.stats.contrast import Contrast, evidence

_MOST_STEPS = 30
_LONGEST_STEP = 2.0
# Each pattern is drawn this far towards the overall KPI, so that a pure one has a finite effect.
_SHRINKAGE = 1e-4
# The variance of an amount grows about as this power of its mean: 1 for counts, 2 for prices.
_VARIANCE_POWER = 1.5
_Z_FOR_WHAT_IS_LEFT = 3.5


class Link(Enum):
    """How two effects may combine without there being anything special about their overlap."""

    ODDS = "their odds ratios multiply"
    PRODUCT = "their lifts multiply"
    SUM = "their differences add"

    def level(self, score: Floats) -> Floats:
        if self is Link.SUM:
            return score
        level: Floats = (expit if self is Link.ODDS else np.exp)(score)
        return level

    def slope(self, level: Floats) -> Floats:
        if self is Link.SUM:
            return np.ones_like(level)
        return level * (1 - level) if self is Link.ODDS else level

    def score(self, level: float) -> float:
        return level if self is Link.SUM else float((logit if self is Link.ODDS else np.log)(level))


@dataclass(frozen=True)
class Model:
    """The KPI of a row is `link.level` of the baseline plus the effect of each segment it is in."""

    link: Link
    baseline: float
    effects: Sequence[float]


@dataclass(frozen=True)
class Claims:
    """What the scan found of each segment, taken alone."""

    z: Floats
    tried: Floats
    conditions: Floats


class Overlaps:
    def __init__(self, members: Floats, sums: Floats, contrast: Contrast) -> None:
        """`members` has a row for each pattern, with a 1 for each segment that it is in."""
        self.members, self._sums, self._contrast = members, sums, contrast
        self.n = contrast.of(sums, "n")
        dev, base = contrast.of(sums, "dev"), contrast.of(sums, "base")
        self._overall = float(divide(dev.sum(), base.sum()))
        self._dev, self._base = dev * np.sign(base), np.abs(base)
        self._target = self._dev + _SHRINKAGE * (self._overall * self._base - self._dev)
        self._inflation = contrast.inflation(sums)
        self._links = [Link.SUM]
        if self._overall > 0 and self._dev.min() >= 0:
            self._links.insert(0, Link.PRODUCT)
        if contrast.is_rate and 0 < self._overall < 1:
            self._links.insert(0, Link.ODDS)
        self._scores: dict[Link, Floats] = {}

    def select(self, chosen: Sequence[int], claims: Claims, alpha: float, most: int) -> list[int]:
        """Stepwise from `chosen`: each segment must be significant given the others."""
        chosen, needed = list(chosen), -np.log(alpha)
        signs, tried = np.sign(claims.z), claims.tried
        waiting = [at for at in range(len(signs)) if at not in chosen]

        def strength(given: Sequence[int], asked: Sequence[int]) -> Floats:
            z = (self._z(given, asked) * signs[asked]).min(axis=0)
            # Rounded, so that a tie goes to the first on every engine.
            return np.where(z > 0, evidence(z, tried[asked]).astype(np.float32), -np.inf)

        while True:
            before = len(chosen)
            while waiting and len(chosen) < most:
                found = strength(chosen, waiting)
                if found.max() < needed:
                    break
                chosen.append(waiting.pop(int(found.argmax())))
            if len(chosen) == before:
                return chosen
            before = len(chosen)
            # The most intricate are questioned first, so that a plainer account survives.
            for at in sorted(chosen, key=tried.__getitem__)[::-1]:
                if strength(self._judges(at, chosen, claims), [at])[0] < needed:
                    chosen.remove(at)
            if len(chosen) == before:
                return chosen

    def own_effects(self, chosen: Sequence[int], claims: Claims) -> list[float]:
        """What each adds to the KPI of its rows, with the others held fixed."""
        designs = (self._design([*self._judges(at, chosen, claims), at]) for at in chosen)
        return [float(self._fit(design, Link.SUM)[-1]) for design in designs]

    def model(self, chosen: Sequence[int]) -> Model:
        link = self._links[0]
        baseline, *effects = self._fit(self._design(chosen), link).tolist()
        return Model(link, baseline, effects)

    def sums_of(self, segment: int) -> Floats:
        return self._sums @ self.members[:, segment]

    def shared_rows(self) -> Floats:
        """For each two segments, the rows that are in both."""
        return (self.members.T * self.n) @ self.members

    def _judges(self, at: int, chosen: Sequence[int], claims: Claims) -> list[int]:
        """The segments that may account for this one.

        Enough weaker, more intricate segments can tile a plain one. They do not replace it while
        the rows that they leave of it still stand out.
        """
        others = [each for each in chosen if each != at]
        alike = [each for each in others if claims.z[each] * claims.z[at] > 0]
        is_left = self.members[:, at] * ~self.members[:, alike].any(axis=1)
        z = self._contrast.z(self._sums @ is_left, self._sums.sum(axis=1))
        if z * np.sign(claims.z[at]) < _Z_FOR_WHAT_IS_LEFT:
            return others
        is_lesser = (claims.conditions > claims.conditions[at]) & (
            np.abs(claims.z) < abs(claims.z[at])
        )
        return [each for each in others if not is_lesser[each]]

    def _design(self, chosen: Sequence[int]) -> Floats:
        return np.column_stack([np.ones(len(self.n)), self.members[:, list(chosen)]])

    def _fit(self, design: Floats, link: Link) -> Floats:
        """Newton's method, from the nearest thing to the last fit."""
        scores = self._scores.get(link, np.full(len(self.n), link.score(self._overall)))
        weights = _regress(design, self._base * link.slope(link.level(scores)), scores)
        for _ in range(_MOST_STEPS):
            level = link.level(design @ weights)
            information = self._base * link.slope(level)
            step = _regress(
                design, information, divide(self._target - self._base * level, information)
            )
            longest = float(np.abs(step).max())
            if link is Link.SUM or longest < 1e-3:
                weights += step
                break
            weights += step * min(1, _LONGEST_STEP / longest)
        self._scores[link] = design @ weights
        return weights

    def _z(self, given: Sequence[int], asked: Sequence[int]) -> Floats:
        """For each link, the score test of adding each of `asked` to `given`."""
        design, members = self._design(given), self.members[:, list(asked)]
        levels = [link.level(design @ self._fit(design, link)) for link in self._links]
        found = []
        for link, level in zip(self._links, levels, strict=True):
            information = self._base * link.slope(level)
            novel = members - design @ _regress(design, information, members)
            excess = (self._target - self._base * level) @ novel
            z = self._standardised(excess, novel, levels[0])
            is_novel = information @ novel**2 > 1e-7 * (information @ members)
            found.append(np.where(is_novel & np.isfinite(z), z, 0.0))
        return np.array(found)

    def _standardised(self, excess: Floats, novel: Floats, level: Floats) -> Floats:
        squared = novel * novel
        if self._contrast.is_rate:
            spread = self.n * level * (1 - level) * self._inflation
            variance = spread @ squared
            skew = (spread * (1 - 2 * level) * self._inflation) @ (squared * novel)
            return _skewed_z(excess, variance, skew)
        own = self._contrast.squares(self._sums, level)
        shape = self.n * (level**_VARIANCE_POWER if self._links[0] is Link.PRODUCT else 1)
        pooled = shape * own.sum() / shape.sum()
        variance = np.maximum(*((each * self._inflation) @ squared for each in (own, pooled)))
        return divide(excess, np.sqrt(variance))


def _regress(design: Floats, weight: Floats, values: Floats) -> Floats:
    weighted = design.T * weight
    gram = weighted @ design
    gram.flat[:: len(gram) + 1] += 1e-11 * gram.diagonal() + 1e-200
    return np.asarray(np.linalg.solve(gram, weighted @ values), dtype=np.float64)


def _skewed_z(excess: Floats, variance: Floats, third_cumulant: Floats) -> Floats:
    """By the tail of a scaled Poisson count with these cumulants: rare outcomes are not normal."""
    tilt = np.maximum(divide(excess * third_cumulant, variance**2), -1)
    exact = 2 * divide(xlogy(1 + tilt, 1 + tilt) - tilt, tilt**2)
    return divide(excess, np.sqrt(variance)) * np.sqrt(np.where(np.abs(tilt) < 1e-4, 1, exact))
