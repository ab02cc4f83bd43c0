"""Tidies what the search found, for real causes, which seldom strike all their cells alike."""

from collections.abc import Sequence
from itertools import combinations, compress, permutations

import numpy as np
from scipy.special import chdtrc

from sqlkpi.analysis.why.candidates import Candidates, Suspect
from sqlkpi.analysis.why.contrasts import Contrast
from sqlkpi.stats.arrays import Floats, divide
from sqlkpi.stats.shifts import ShiftModel, deviance

_NEARLY_ALL = 0.85
_SMALL_PART = 1 / 3
CLEARLY_MOVED = 9.0
_LEANS = 2.0
_UNEVEN = 0.05


def narrowed(
    candidates: Candidates,
    contrast: Contrast,
    suspect: Suspect,
    others: Sequence[Suspect],
) -> Suspect:
    """The suspect, or a part of it that holds nearly all of its change.

    The remainder must have moved little in the KPI's own units, and either too little to tell
    from noise or far less in proportion.
    """
    inside = candidates.masks([suspect])[0]
    held = [each for each in others if (candidates.masks([each])[0] & ~inside).any()]
    model = ShiftModel(contrast.counts, candidates.masks([*held, suspect]))
    part = model.without_last()
    child, rest = _divided(candidates, contrast, inside, part)
    whole = child.excess + rest.excess
    is_narrower = (
        (divide(child.excess, whole) >= _NEARLY_ALL)
        & (rest.traffic >= 0.1 * (child.traffic + rest.traffic))
        & (np.abs(rest.points) < _SMALL_PART * np.abs(child.points))
        & (
            (rest.gain < CLEARLY_MOVED * contrast.scale)
            | (np.abs(rest.shift) < _SMALL_PART * np.abs(child.shift))
        )
    )
    for at in _best_first(is_narrower & candidates.is_allowed, child.gain, candidates):
        found = candidates.suspect(at)
        if set(suspect.conditions) < set(found.conditions):
            return found.in_place_of(suspect)
    return suspect


def absorbed(
    candidates: Candidates, contrast: Contrast, suspects: Sequence[Suspect]
) -> list[Suspect]:
    """Without the parts of a suspect that struck its cells unevenly anyway: they are one cause."""
    masks = candidates.masks(suspects)
    model = ShiftModel(contrast.counts, masks)
    shifts, misfit = model.shifts[1:], deviance(contrast.counts, model.part) / contrast.scale
    is_telling = contrast.information() >= contrast.scale
    is_kept = np.ones(len(suspects), bool)
    for parent, child in permutations(range(len(suspects)), 2):
        cells = masks[parent] & is_telling
        is_inside = is_kept[parent] and not (masks[child] & ~masks[parent]).any()
        if is_inside and cells.sum() > 2 and chdtrc(cells.sum() - 2, misfit @ cells) < _UNEVEN:
            is_kept[child] &= abs(shifts[parent]) < _SMALL_PART * abs(shifts[[parent, child]].sum())
    return list(compress(suspects, is_kept))


def joined(
    candidates: Candidates, contrast: Contrast, suspects: Sequence[Suspect]
) -> list[Suspect]:
    """One parent in place of its parts, where they moved the same way and its remainder did too."""
    masks = candidates.masks(suspects)
    shifts = ShiftModel(contrast.counts, masks).shifts[1:]
    for first, second in combinations(range(len(suspects)), 2):
        shared = tuple(c for c in suspects[first].conditions if c in suspects[second].conditions)
        parent = candidates.find(shared)
        if parent is None or shifts[first] * shifts[second] <= 0:
            continue
        inside = candidates.masks([parent])[0]
        remainder = inside & ~masks[first] & ~masks[second]
        model = ShiftModel(contrast.counts, masks)
        gain = model.gains(remainder[None])[0][0]
        shift = ShiftModel(contrast.counts, np.vstack([masks, remainder])).shifts[-1]
        least = min(shifts[first], shifts[second], key=abs)
        if gain >= CLEARLY_MOVED * contrast.scale and shift / least >= _SMALL_PART:
            others = [each for at, each in enumerate(suspects) if at not in (first, second)]
            parent = parent.in_place_of(suspects[first])
            return joined(candidates, contrast, [parent, *(o for o in others if o != parent)])
    return list(suspects)


def seat_of_change(candidates: Candidates, contrast: Contrast, p_value: float) -> Suspect | None:
    """A segment so large that the rest cannot convict it, though the rest shows no change.

    The overall change's `p_value`, over alpha, stands in for the test against the rest.
    """
    counts = contrast.counts
    everything = np.ones(counts.shape[1], bool)
    child, rest = _divided(
        candidates, contrast, everything, np.full(len(everything), contrast.even)
    )
    overall = deviance(counts.sum(axis=1), np.array(contrast.even))
    size = candidates.total(contrast.information())
    is_seat = (
        (size >= _NEARLY_ALL * contrast.information().sum())
        & (rest.shift * np.sign(child.shift) < _SMALL_PART * np.abs(child.shift))
        & (child.gain - overall >= _LEANS * contrast.scale)
        & (p_value * candidates.rivals <= 1)
    )
    best = _best_first(is_seat & candidates.is_allowed, child.gain / contrast.scale, candidates)
    return candidates.suspect(best[0]) if best else None


class _Moves:
    """How each of many sets of cells moved from what was expected of it."""

    def __init__(self, sums: Floats) -> None:
        before, after, expected, self.traffic = sums.clip(0).T
        part = divide(expected, before + after)
        self.excess = after * (1 - part) - before * part
        self.points = divide(self.excess, self.traffic)
        self.gain = deviance(np.stack([before, after]), part)
        # Half a count keeps the shift finite where one period has none.
        self.shift = np.log((after + part / 2 + 1e-9) * (1 - part + 1e-9))
        self.shift -= np.log((before + (1 - part) / 2 + 1e-9) * (part + 1e-9))


def _divided(
    candidates: Candidates, contrast: Contrast, inside: np.ndarray, part: Floats
) -> tuple[_Moves, _Moves]:
    """The cells `inside`: those in each candidate, and those left over."""
    counts, traffic = contrast.counts, candidates.grid.sides("base").sum(axis=0)
    by_cell = np.column_stack([*counts, counts.sum(axis=0) * part, traffic]) * inside[:, None]
    within = candidates.total(by_cell)
    return _Moves(within), _Moves(by_cell.sum(axis=0) - within)


def _best_first(among: np.ndarray, gains: Floats, candidates: Candidates) -> list[int]:
    scores = (gains - 2 * np.log(candidates.rivals)).astype(np.float32)
    return sorted(
        map(int, np.flatnonzero(among)), key=lambda at: (candidates.order[at], -scores[at])
    )
