"""Finds the few segments that changed unlike the rest.

It adds the segment whose change is least explained by those found so far, lets each of them give
way to a better one, drops those no longer needed, and repeats.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqlkpi.analysis.why.candidate_noise import noise_of
from sqlkpi.analysis.why.candidates import Candidates, Suspect
from sqlkpi.analysis.why.contrasts import Contrast
from sqlkpi.analysis.why.tidying import CLEARLY_MOVED, absorbed, joined, narrowed
from sqlkpi.stats.arrays import Floats, Ints, Mask, divide
from sqlkpi.stats.noise import Noise, cell_shock
from sqlkpi.stats.shifts import ShiftModel, deviance

_MOST_SUSPECTS = 8
_SHORTLIST = 24
_PASSES = 3
_ECHO = 0.05
# What it costs to claim that everything moved as well, in units of deviance.
_COMMON_COST = 4.0


@dataclass(frozen=True)
class Findings:
    suspects: tuple[Suspect, ...] = ()
    p_values: tuple[float, ...] = ()
    """Corrected for the search."""
    runner_up: Suspect | None = None
    """The best of the segments that fell short."""
    shock: float = 0.0
    """The variance of shifts that are each cell's own."""


def search(
    candidates: Candidates, contrast: Contrast, alpha: float, *, is_steady: bool = True
) -> Findings:
    """`is_steady` says that no change at all is likelier than a change everywhere."""
    shock, slices = 0.0, noise_of(candidates, contrast)
    for _ in range(_PASSES):
        state = _Search(candidates, contrast, slices, shock, alpha, is_steady)
        suspects, runner_up = state.run()
        seen = state.shock_left(suspects)
        if seen <= 1.5 * shock:
            break
        shock = seen
    return state.findings(suspects, runner_up)


class _Search:
    def __init__(
        self,
        candidates: Candidates,
        contrast: Contrast,
        slices: Noise,
        shock: float,
        alpha: float,
        is_steady: bool,
    ) -> None:
        self.candidates, self.contrast, self.alpha = candidates, contrast, alpha
        self.shock, self.is_steady = shock, is_steady
        information = contrast.information()
        # A large cell with a shock of its own says less than its size suggests.
        self.weight = 1 / (1 + shock * information / contrast.scale)
        self.counts = contrast.counts * self.weight
        self.size = candidates.total(information * self.weight)
        thinned = divide(candidates.total(information * self.weight**2), self.size)
        kept = divide(self.size, candidates.total(information))
        ratio = contrast.scale * thinned + (slices.ratio - contrast.scale) * kept
        self.noise = Noise(ratio.clip(1e-300), slices.freedom)
        if shock:
            own = divide(candidates.total((information * self.weight) ** 2), self.size)
            freedom = np.full(self.size.shape, np.count_nonzero(information) / 2)
            self.noise = self.noise.raised_to(
                Noise(contrast.scale * thinned + shock * own, freedom)
            )
        self.cost = 2 * np.log(candidates.rivals)

    def run(self) -> tuple[list[Suspect], Suspect | None]:
        suspects: list[Suspect] = []
        runner_up, tried = None, set()
        while len(suspects) < _MOST_SUSPECTS:
            best, p_value = self._next(suspects)
            if best is None or p_value > self.alpha or (best, *suspects) in tried:
                runner_up = best
                break
            tried.add((best, *suspects))
            suspects = [*suspects, best]
            if best in self._pruned(list(suspects), on_every_scale=True):
                suspects = self._pruned(self._refined(suspects))
        return suspects, runner_up

    def findings(self, suspects: list[Suspect], runner_up: Suspect | None) -> Findings:
        suspects = self._pruned(suspects, on_every_scale=True)
        suspects = joined(self.candidates, self.contrast, suspects)
        suspects = absorbed(self.candidates, self.contrast, suspects)
        # Only a KPI that is a level has units of its own in which to have moved little.
        for at, suspect in enumerate(suspects if self.contrast.other_scales else ()):
            others = suspects[:at] + suspects[at + 1 :]
            trial = list(suspects)
            trial[at] = narrowed(self.candidates, self.contrast, suspect, others)
            if trial[at] != suspect and self._p_values(trial)[at] <= self.alpha:
                suspects[at] = trial[at]
        suspects = self._pruned(suspects)
        return Findings(tuple(suspects), tuple(self._p_values(suspects)), runner_up, self.shock)

    def shock_left(self, suspects: Sequence[Suspect]) -> float:
        counts, contrast = self.contrast.counts, self.contrast
        part = self._model(suspects).part
        information = contrast.information()
        ratio = np.maximum(divide(contrast.variance, information), contrast.scale)
        size = counts.sum(axis=0) * part * (1 - part) / ratio
        misfit = deviance(counts, part) / ratio
        # A cause seldom strikes all its cells alike, and that is no reason to doubt it.
        outside = ~self.candidates.masks(suspects[:1]).any(axis=0)
        # A suspect was picked for fitting well, so it uses up more than one degree of freedom.
        return cell_shock(misfit[outside], size[outside], len(suspects) + 1, len(suspects))

    def _model(self, suspects: Sequence[Suspect], counts: Floats | None = None) -> ShiftModel:
        return ShiftModel(
            self.counts if counts is None else counts, self.candidates.masks(suspects)
        )

    def _rough_gains(self, model: ShiftModel) -> Floats:
        """For every candidate, as if the other shifts stayed put: enough for a shortlist."""
        both = self.counts.sum(axis=0)
        by_cell = np.column_stack([*self.counts, both * model.part])
        inside = self.candidates.total(by_cell)
        gains = np.zeros(len(inside))
        for before, after, expected in (inside.T, (by_cell.sum(axis=0) - inside).clip(0).T):
            gains += deviance(np.stack([before, after]), divide(expected, before + after))
        return gains

    def _shortlist(self, scores: Floats, among: Mask) -> list[Suspect]:
        allowed: Ints = np.flatnonzero(among & self.candidates.is_allowed & (self.size > 0))
        best = allowed[np.argsort(-_rounded(scores[allowed]), kind="stable")[:_SHORTLIST]]
        return [self.candidates.suspect(int(each)) for each in np.sort(best)]

    def _next(self, suspects: Sequence[Suspect]) -> tuple[Suspect | None, float]:
        model = self._model(suspects)
        gains = self._rough_gains(model)
        scores = gains / self.noise.ratio - self.cost
        rivals = self._shortlist(scores, ~self._echoes(suspects, gains))
        if not rivals:
            return None, 1.0
        at = [each.candidate for each in rivals]
        gains, _ = model.gains(self.candidates.masks(rivals))
        p_values = self.noise[at].p_value(gains) * self.candidates.rivals[at]
        scores = gains / self.noise.ratio[at] - self.cost[at]
        is_real = p_values <= self.alpha
        best = int(np.argmax(np.where(is_real | ~is_real.any(), _rounded(scores), -np.inf)))
        return rivals[best], float(p_values[best])

    def _echoes(self, suspects: Sequence[Suspect], gains: Floats) -> Mask:
        """Parts of a suspect, and wholes that hold it, that add little to what it explains."""
        is_echo = np.zeros(len(gains), bool)
        size, masks = self.contrast.information(self.counts), self.candidates.masks(suspects)
        for at, inside in enumerate(masks):
            gain = ShiftModel(self.counts, np.delete(masks, at, axis=0)).gains(inside[None])[0][0]
            shared = self.candidates.total(size * inside)
            is_nested = shared >= 0.95 * np.minimum(self.size, size @ inside)
            is_echo |= is_nested & (gains < _ECHO * gain)
        return is_echo

    def _refined(self, suspects: list[Suspect]) -> list[Suspect]:
        for _ in range(3):
            last = list(suspects)
            for at in reversed(range(len(suspects))):
                suspects[at] = self._best_account(suspects[at], suspects[:at] + suspects[at + 1 :])
            if suspects == last:
                break
        return suspects

    def _best_account(self, suspect: Suspect, others: Sequence[Suspect]) -> Suspect:
        """The segment that best explains what this one does: a parent, a child, a neighbour."""
        candidates, model = self.candidates, self._model(others)
        excess = self.counts[1] - self.counts.sum(axis=0) * model.part
        inside = candidates.masks([suspect])[0]
        whole = excess @ inside
        # Those that hold most of its excess, and those that mirror it from outside.
        is_related = candidates.total(excess * inside) * whole >= 0.5 * whole**2
        is_related |= candidates.total(excess * ~inside) * whole <= -0.7 * whole**2
        # One yardstick for all, as a difference between their noise levels is itself noisy.
        ratio = self.noise.ratio[suspect.candidate]
        rivals = self._shortlist(self._rough_gains(model) / ratio - self.cost, is_related)
        rivals = [suspect, *rivals, *candidates.stretched(suspect)]
        gains, common = model.gains(candidates.masks(rivals))
        scores = gains / ratio - [self._cost_of(each) for each in rivals]
        even = self.contrast.even
        common = np.abs(common - np.log(even / (1 - even)))
        if self.is_steady:
            size = self.contrast.information(self.counts)
            rest = (size.sum() - candidates.masks(rivals) @ size).clip(0)
            scores -= np.minimum(common**2 * rest / ratio, _COMMON_COST)
        # A segment and all the rest fit equally well. The one that moved leaves less in common.
        is_best = scores >= scores.max() - 1e-3 - 1e-6 * abs(scores.max())
        best = rivals[int(np.argmin(np.where(is_best, common.round(4), np.inf)))]
        if best != suspect and self._is_still_needed(suspect, best, others):
            return suspect
        return best.in_place_of(suspect)

    def _is_still_needed(self, parent: Suspect, heir: Suspect, others: Sequence[Suspect]) -> bool:
        """A parent must not crumble into its worst parts while the rest of it has moved too."""
        masks = self.candidates.masks([parent, heir, *others])
        is_inside = ~(masks[1:] & ~masks[0]).any(axis=1)
        if not is_inside[1:].any():
            return False
        gain = ShiftModel(self.counts, masks[1:]).gains(masks[:1])[0][0]
        return bool(gain > CLEARLY_MOVED * self.contrast.scale)

    def _cost_of(self, suspect: Suspect) -> float:
        grown_from = self.candidates.suspect(suspect.candidate).conditions
        added = len(suspect.conditions) - len(grown_from)
        return float(self.cost[suspect.candidate]) + 6 * added

    def _p_values(self, suspects: Sequence[Suspect], counts: Floats | None = None) -> list[float]:
        """Each suspect's, given the others."""
        p_values = []
        masks = self.candidates.masks(suspects)
        for at, suspect in enumerate(suspects):
            model = ShiftModel(
                self.counts if counts is None else counts, np.delete(masks, at, axis=0)
            )
            tested = [suspect.candidate, *suspect.witnesses]
            rivals = self.candidates.masks([suspect, *map(self.candidates.suspect, tested[1:])])
            gains = model.gains(rivals)[0]
            if counts is not None:
                gains *= divide(*(rivals @ each.sum(axis=0) for each in (counts, self.counts)))
            corrected = self.noise[tested].p_value(gains) * self.candidates.rivals[tested]
            p_values.append(float(corrected.min()))
        return p_values

    def _pruned(self, suspects: list[Suspect], *, on_every_scale: bool = False) -> list[Suspect]:
        """Odds that all halve are not rates that all halve. Neither makes a segment a cause."""
        scales = [each * self.weight for each in self.contrast.other_scales if on_every_scale]
        while suspects:
            p_values = np.array(self._p_values(suspects))
            for counts in scales:
                # Lenient, as a borderline cause would else have to pass three tests.
                p_values = np.maximum(p_values, np.array(self._p_values(suspects, counts)) / 20)
            if p_values.max() <= self.alpha:
                break
            del suspects[int(p_values.argmax())]
        return suspects


def _rounded(scores: Floats) -> Floats:
    """So that equal scores stay equal, in whatever order the engine added things up."""
    return scores.astype(np.float32).astype(float)
