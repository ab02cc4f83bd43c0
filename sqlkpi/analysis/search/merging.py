"""Whether a dimension's values differ within a node, and which of them belong together."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from math import log

import numpy as np
from scipy.special import chdtrc, gammaln

from sqlkpi.analysis.search.axes import Axis
from sqlkpi.analysis.search.cutting import digit_costs
from sqlkpi.stats.arrays import Floats, span_sums
from sqlkpi.stats.contrast import Contrast, evidence

# A steady trend would give dozens. A level further down can cut the same number again.
_MOST_RANGES = 5
_MOST_CODES_FOR_BANDS = 128
# Values join the overall test once their z is about normal.
_ENOUGH_EXPECTED = 5
_ENOUGH_ROWS = 30

Group = list[int]


class Merger:
    """Tables hold the sums by code, and are 0 for the codes that a node does not have."""

    def __init__(self, axis: Axis, contrast: Contrast, min_n: float, alpha: float) -> None:
        self._axis, self._contrast, self._min_n, self._alpha = axis, contrast, min_n, alpha
        first = axis.ordered if axis.is_cut else 0
        spans = {(code, code + 1) for code in range(first, axis.size)}
        spans |= {(0, stop) for stop in range(1, axis.ordered)}
        spans |= {(start, axis.ordered) for start in range(1, axis.ordered)}
        spans |= set(combinations(axis.stops, 2))
        if axis.picked:
            # Most unusual values are high ones, so the rest looks low unless they are put back.
            spans.remove((axis.size - 1, axis.size))
            spans.add((axis.picked.start, axis.picked.stop))
        self._low, self._high = np.array(sorted(spans), dtype=np.intp).reshape(-1, 2).T
        self._costs = digit_costs(axis)

    def evidence(self, tables: Floats) -> Floats:
        """-ln of the p-value for each node, from tables of sums by node by code.

        The better of two tests: of the one value or range that differs most, and of all at once.
        """
        contrast, whole = self._contrast, tables.sum(axis=-1, keepdims=True)
        z = self._z(span_sums(tables, self._low, self._high), whole)
        present = np.count_nonzero(contrast.of(tables, "n"), axis=-1)
        tried = np.minimum(len(self._low), present * (present - 1) / 2)
        if not self._axis.ordered:
            tried = np.minimum(tried, present)
        found = evidence(np.abs(z).max(axis=-1), np.maximum(tried, 1) * self._axis.values_per_key)
        if self._axis.is_cut or self._axis.size <= 2:
            return found
        worth, level = contrast.of(tables, "n") / contrast.inflation(tables), contrast.level(whole)
        counts = worth >= _ENOUGH_ROWS
        if contrast.is_rate:
            counts = worth * level * (1 - level) >= _ENOUGH_EXPECTED
        counts[..., self._axis.picked] = False
        # Scaled by what is outside each value, the squares add up to Pearson's statistic.
        rest = 1 - contrast.of(tables, "n") / np.maximum(contrast.of(whole, "n"), 1e-300)
        squares = (contrast.z(tables, whole, cautious=False) ** 2 * rest * counts).sum(axis=-1)
        together = chdtrc(np.maximum(counts.sum(axis=-1), 1), squares)
        either: Floats = np.maximum(found, -np.log(np.maximum(together, 1e-300))) - log(2)
        return either

    def groups(self, table: Floats, allowed: Sequence[int], alpha: float) -> list[Group]:
        """The codes in two or more groups, or in one if no split leaves enough rows."""
        n = self._contrast.of(table, "n")
        numbers = [code for code in allowed if code < self._axis.ordered]
        others = [code for code in allowed if code >= self._axis.ordered and n[code] > 0]
        if not n[numbers].any():
            return self._joined(table, self._divided(table, others, alpha, must=True))
        divided = self._divided(table, numbers, alpha, must=not others)
        return self._joined(table, [*divided, *([others] if others else [])])

    def _z(self, inside: Floats, whole: Floats) -> Floats:
        """0 where either side is too small."""
        n, n_all = self._contrast.of(inside, "n"), self._contrast.of(whole, "n")
        is_enough = np.minimum(n, n_all - n) >= self._min_n
        return np.where(is_enough, self._contrast.z(inside, whole), 0.0)

    def _divided(self, table: Floats, codes: Group, alpha: float, *, must: bool) -> list[Group]:
        """Splits for as long as the values of a part still differ."""
        done, waiting = [], [codes]
        n = self._contrast.of(table, "n")
        while waiting:
            group = waiting.pop()
            part = np.zeros_like(table)
            part[:, group] = table[:, group]
            is_mixed = np.count_nonzero(n[group]) > 1 and (
                must or self.evidence(part) >= -log(alpha * n[group].sum() / n.sum())
            )
            split = self._cut if group[0] < self._axis.ordered else self._halved
            parts = split(table, group) if is_mixed else []
            done += [] if parts else [group]
            waiting += parts
            must = False
        return sorted(done)

    def _cut(self, table: Floats, codes: Group) -> list[Group]:
        """At the best point, or around the best band if that is worth a second cut."""
        count, sums = len(codes), table[:, codes]
        low, high = np.zeros(count - 1, dtype=np.intp), np.arange(1, count)
        if count <= _MOST_CODES_FOR_BANDS:
            low, high = np.triu_indices(count, 1)
        costs = self._costs[codes]
        z = self._z(span_sums(sums, low, high), sums.sum(axis=1, keepdims=True))
        fit = z * z - costs[high] - np.where(low > 0, costs[low] + 2 * log(count), 0)
        best = int(np.where(z != 0, np.round(fit, 4), -np.inf).argmax())
        parts = [codes[: low[best]], codes[low[best] : high[best]], codes[high[best] :]]
        return [part for part in parts if part] if z[best] else []

    def _halved(self, table: Floats, codes: Group) -> list[Group]:
        """Lower values from higher. The more ways to pick a side, the clearer it has to be."""
        whole = table[:, codes].sum(axis=1, keepdims=True)
        alone = self._contrast.z(table[:, codes], whole, cautious=False)
        order = np.array(codes)[np.argsort(np.round(alone, 6), kind="stable")]
        z = self._z(table[:, order].cumsum(axis=1)[:, :-1], whole)
        taken = np.arange(1, len(codes))
        taken, values = np.minimum(taken, taken[::-1]), len(codes) * self._axis.values_per_key
        fit = z * z + 2 * (gammaln(taken + 1) + gammaln(values - taken + 1))
        best = int(np.where(z != 0, np.round(fit, 4), -np.inf).argmax())
        return [sorted(each.tolist()) for each in np.split(order, [best + 1])] if z[best] else []

    def _joined(self, table: Floats, groups: list[Group]) -> list[Group]:
        """Merges the most alike, until all differ and have enough rows."""
        contrast, axis = self._contrast, self._axis
        while len(groups) > 1:
            sums = np.stack([table[:, group].sum(axis=1) for group in groups], axis=1)
            order = np.argsort(np.float32(contrast.level(sums)), kind="stable").tolist()
            pairs = list(pairwise(order))
            if axis.is_cut:
                # Ranges join their neighbours, and the missing value joins any.
                ranges = [at for at, group in enumerate(groups) if group[0] < axis.ordered]
                pairs = list(pairwise(ranges))
                pairs += [(at, len(groups) - 1) for at in ranges if len(ranges) < len(groups)]
            left, right = np.array(pairs).T
            z = np.abs(contrast.z(sums[:, left], sums[:, left] + sums[:, right]))
            n = contrast.of(sums, "n")
            is_small = np.minimum(n[left], n[right]) < max(self._min_n, 1e-300)
            at = int(np.lexsort((np.round(z, 6), ~is_small))[0])
            is_alike = evidence(z[at], axis.size) < -log(self._alpha)
            is_crowded = axis.is_cut and len(groups) > _MOST_RANGES
            if not (is_small[at] or is_crowded or (is_alike and len(groups) > 2)):
                break
            merged = sorted(groups[left[at]] + groups[right[at]])
            groups = sorted([merged, *(g for e, g in enumerate(groups) if e not in pairs[at])])
        return groups
