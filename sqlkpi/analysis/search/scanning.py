"""Finds every segment that differs from the rest, and needs each of its conditions to do so."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from sqlkpi.analysis.search.axes import Axis, Codes
from sqlkpi.analysis.search.coding import Coded
from sqlkpi.analysis.search.crosstabs import LARGEST_TABLE, Crossing, crosstabs, shape_of
from sqlkpi.stats.arrays import Floats, Ints, Mask, span_sums
from sqlkpi.stats.contrast import evidence

Spans = Ints
"""Rows of a first and a past-the-last band."""

MOST_CONDITIONS = 3
FEWEST_ROWS = 30

_MOST_PAIRS = 800
_MOST_TRIPLES = 165
_MOST_SEGMENTS_PER_TABLE = 20_000
_KEPT_PER_TABLE = 40
# Those that are alike become one list.
_KEPT_PER_DIMENSION = 100
# A condition that keeps this much of its parent only trims it, and must be as clear as a segment.
_TRIMMED_SHARE = 0.7
# A range that keeps this much adds words for little. It must be beyond doubt, or past a point go.
_SHAVED_SHARE, _SHAVED_TRIES = 0.85, 1e9
_POINTLESS_SHARE = 0.92
# Past this share of the rows, a segment is better told by what it leaves out.
LARGEST_SHARE = 0.8
_FEW_VALUES = 4


@dataclass(frozen=True)
class Candidate:
    conditions: dict[int, Codes]
    n: float
    z: float
    excess: float
    """Its total, less what the overall KPI would give."""
    tried: float
    """The number of tests that its p-value is corrected for."""
    evidence: float
    rival: "Candidate | None" = None
    """The same without a condition that may be there by luck."""

    @property
    def crossing(self) -> Crossing:
        return tuple(self.conditions)

    @property
    def p_value(self) -> float:
        return math.exp(min(-self.evidence, 0))

    @property
    def rank(self) -> tuple[float, float, list[tuple[int, int, int]]]:
        """Strongest first. Rounded, so that ties fall the same way on every engine."""
        spans = [(axis, codes[0], codes[-1]) for axis, codes in self.conditions.items()]
        return -float(np.float32(self.evidence)), self.n, spans


class Scan:
    def __init__(
        self, coded: Coded, depth: int, min_n: float, alpha: float, axes: Iterable[int]
    ) -> None:
        self._coded, self._min_n, self._needed = coded, min_n, -math.log(alpha)
        self._axes = [at for at in axes if coded.axes[at].n_values > 1]
        self._depth = min(depth, len(self._axes))
        self._promise: dict[Crossing, float] = {}

    def candidates(self) -> list[Candidate]:
        """Strongest first."""
        found: list[Candidate] = []
        is_exhaustive = math.comb(len(self._axes), 3) <= _MOST_TRIPLES
        widths = list(range(1, self._depth + 1))
        for stage in [widths] if is_exhaustive else [[width] for width in widths]:
            crossings = [each for width in stage for each in self._crossings(width)]
            fitting = [c for c in crossings if math.prod(shape_of(self._coded, c)) <= LARGEST_TABLE]
            for crossing, table in crosstabs(self._coded, fitting):
                found += self._scan(crossing, table)
        return sorted(found, key=lambda each: each.rank)

    def _crossings(self, width: int) -> list[Crossing]:
        """All of them where they are few. Else the most promising narrower ones, extended."""
        most = (len(self._axes), _MOST_PAIRS, _MOST_TRIPLES)[width - 1]
        if math.comb(len(self._axes), width) <= most:
            return list(combinations(self._axes, width))
        narrower = [each for each in self._promise if len(each) == width - 1]
        narrower.sort(key=lambda each: (-np.float32(self._promise[each]), each))
        extended = {
            tuple(sorted((*crossing, axis)))
            for crossing in narrower[: most // len(self._axes) + 2]
            for axis in self._axes
            if axis not in crossing
        }
        return sorted(extended)

    def _scan(self, crossing: Crossing, table: Floats) -> list[Candidate]:
        contrast, whole = self._coded.contrast, self._coded.whole[:, None]
        axes = [self._coded.axes[axis] for axis in crossing]
        spans = [_spans(axis, self._min_n, two_sided=True) for axis in axes]
        if len(axes) > 1 and math.prod(map(len, spans)) > _MOST_SEGMENTS_PER_TABLE:
            spans = [_spans(axis, self._min_n, two_sided=False) for axis in axes]
        sums = _spanned(table, axes, spans)
        sizes = contrast.of(sums, "n")[(slice(-1),) * len(axes)]
        places = np.array(np.nonzero((sizes >= self._min_n) & (sizes > 0)))
        if not places.size:
            return []
        # Alpha is shared equally among the depths, then their crossings, then their segments.
        tried = float(self._depth * math.comb(len(self._axes), len(axes)) * places.shape[1])
        tried *= math.prod(axis.values_per_key for axis in axes)
        z = contrast.z(sums[:, *places], whole)
        # The normal tail is within e^4 of exp(-z^2 / 2). A few more show how promising it is.
        count = max(np.count_nonzero(z * z / 2 + 4 > math.log(tried) + self._needed), 16)
        strong = np.argsort(-np.abs(z), kind="stable")[:count]
        places, z = places[:, strong], z[strong]
        inside, strength = sums[:, *places], evidence(z, tried)
        parents = [
            sums[:, *(-1 if at == dropped else each for at, each in enumerate(places))]
            for dropped in (range(len(axes)) if len(axes) > 1 else ())
        ]
        steps = [np.maximum(contrast.z(inside, each) * np.sign(z), 0) for each in parents]
        n, weakest = contrast.of(inside, "n"), strength
        for axis, choices, parent, step in zip(axes, spans, parents, steps, strict=False):
            kept = n / contrast.of(parent, "n")
            tries = np.where(kept > _TRIMMED_SHARE, tried, len(choices) * len(self._axes))
            if axis.ordered > 2:
                tries = np.where(kept > _SHAVED_SHARE, max(tried, _SHAVED_TRIES), tries)
                tries[kept > _POINTLESS_SHARE] = np.inf
            weakest = np.minimum(weakest, evidence(step, tries))
        self._promise[crossing] = float(weakest.max())
        has_short_rest = all(axis.ordered or axis.n_values <= _FEW_VALUES for axis in axes)
        largest = LARGEST_SHARE * self._coded.n if has_short_rest else np.inf
        passed = np.flatnonzero((weakest >= self._needed) & (n <= largest))
        boxes = np.stack([each[at] for each, at in zip(spans, places, strict=True)], axis=1)
        widths = (boxes[..., 1] - boxes[..., 0]).sum(axis=1)
        order = np.lexsort((*places[:, passed], widths[passed], -np.float32(strength[passed])))
        found = []
        for at in _apart(passed[order], boxes, z > 0):
            conditions: dict[int, Codes] = {
                position: range(axis.bands[low], axis.bands[high])
                for position, axis, (low, high) in zip(crossing, axes, boxes[at], strict=True)
            }
            candidate = self._candidate(conditions, inside[:, at], z[at], tried)
            weak = min(range(len(steps)), key=lambda each: steps[each][at], default=None)
            if weak is not None and evidence(steps[weak][at], tried) < self._needed:
                candidate = self._with_rival(candidate, crossing[weak], parents[weak][:, at])
            found.append(candidate)
        return found

    def _candidate(
        self, conditions: dict[int, Codes], sums: Floats, z: float, tried: float
    ) -> Candidate:
        contrast = self._coded.contrast
        n, dev, base = (float(contrast.of(sums, name)) for name in ("n", "dev", "base"))
        excess = dev - float(contrast.level(self._coded.whole)) * base
        return Candidate(
            conditions, n, float(z), excess, tried, float(evidence(np.array(z), tried))
        )

    def _with_rival(self, candidate: Candidate, dropped: int, sums: Floats) -> Candidate:
        conditions = {at: codes for at, codes in candidate.conditions.items() if at != dropped}
        z = float(self._coded.contrast.z(sums, self._coded.whole))
        rival = self._candidate(conditions, sums, z, candidate.tried)
        is_fit = rival.evidence >= self._needed and rival.n <= LARGEST_SHARE * self._coded.n
        return replace(candidate, rival=rival) if is_fit and z * candidate.z > 0 else candidate


def _spans(axis: Axis, min_n: float, *, two_sided: bool) -> Spans:
    """The conditions to try on an axis: each value, and for a number each range."""
    starts = range(axis.ordered if axis.is_cut else 0, len(axis.keys))
    spans = {(code, code + 1) for code in starts if axis.n[code] >= min_n}
    spans |= {
        (low, high)
        for low, high in combinations(axis.stops, 2)
        if (two_sided or low == 0 or high == axis.ordered) and high - low < axis.size
    }
    return np.searchsorted(axis.bands, np.array(sorted(spans), dtype=np.intp).reshape(-1, 2))


def _spanned(table: Floats, axes: Sequence[Axis], spans: Sequence[Spans]) -> Floats:
    """The sums of every combination of spans. The last on each axis is the whole of it."""
    for at, (axis, each) in enumerate(zip(axes, spans, strict=True), start=1):
        if axis.ordered:
            spanned = span_sums(table, each[:, 0], each[:, 1], at)
        else:
            spanned = table.take(each[:, 0], axis=at)
        table = np.concatenate([spanned, table.sum(axis=at, keepdims=True)], axis=at)
    return table


def _apart(ranked: Ints, boxes: Spans, is_high: Mask) -> list[int]:
    """Of ranges that overlap and point the same way, only the strongest is kept."""
    kept: list[int] = []
    most = _KEPT_PER_DIMENSION if boxes.shape[1] == 1 else _KEPT_PER_TABLE
    while ranked.size and len(kept) < most:
        best, others = ranked[0], boxes[ranked]
        overlaps = (others[..., 0] < boxes[best, :, 1]) & (others[..., 1] > boxes[best, :, 0])
        ranked = ranked[~(overlaps.all(axis=1) & (is_high[ranked] == is_high[best]))]
        kept.append(int(best))
    return kept
