"""Grows the automatic tree, a level at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from sqlkpi import limits
from sqlkpi.analysis.search.coding import MOST_BRANCHES, Coded
from sqlkpi.analysis.search.leads import find_leads
from sqlkpi.analysis.search.levels import Branch, Counts, count_level
from sqlkpi.analysis.search.merging import Merger
from sqlkpi.analysis.search.scanning import Candidate
from sqlkpi.analysis.tree import Pruning
from sqlkpi.errors import LimitError
from sqlkpi.stats.arrays import Floats
from sqlkpi.stats.contrast import evidence

# The part of alpha that is spent on interactions which no single dimension shows.
_ALPHA_FOR_LEADS = 0.2
_CELLS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Growth:
    fixed: int
    """How many of the dimensions are the first levels, in order."""
    rank_by: str
    alpha: float
    pruning: Pruning

    @property
    def is_id3(self) -> bool:
        return self.alpha >= 1


class Grower:
    def __init__(self, coded: Coded, growth: Growth) -> None:
        self._coded, self._growth = coded, growth
        self._min_n = growth.pruning.min_n or 0
        self._depth = limits.TREE_LEVELS
        if growth.pruning.depth is not None:
            self._depth = min(growth.pruning.depth, self._depth)
        self._free = [
            at
            for at, axis in enumerate(coded.axes)
            if at >= growth.fixed and 1 < axis.n_values <= MOST_BRANCHES
        ]
        self._mergers: dict[int, Merger] = {}
        self._leads: dict[int, Candidate] = {}
        if not growth.is_id3:
            for at in self._free:
                self._mergers[at] = Merger(
                    coded.axes[at], coded.contrast, self._min_n, growth.alpha
                )
            if self._depth > growth.fixed + 1:
                leads = find_leads(coded, self._free, growth.alpha * _ALPHA_FOR_LEADS)
                self._leads = dict(enumerate(leads, start=len(coded.axes)))

    def grow(self) -> Branch:
        growth, root = self._growth, Branch(0, {}, self._coded.whole)
        level, size = [root], 1
        for depth in range(self._depth):
            is_fixed = depth < growth.fixed
            axes = [depth] if is_fixed else self._free
            level = [branch for branch in level if is_fixed or self._is_mixed(branch.sums)]
            if not level or not axes:
                break
            leads = {} if is_fixed else {at: lead.conditions for at, lead in self._leads.items()}
            counts = count_level(self._coded, root, level, axes, leads, growth.rank_by)
            if is_fixed or growth.is_id3:
                self._branch_by_value(level, counts, depth if is_fixed else None)
            else:
                self._branch_by_test(level, counts)
            level = [child for branch in level for child in branch.children]
            if (size := size + len(level)) > MOST_BRANCHES:
                raise LimitError(
                    f"This automatic tree has more than {MOST_BRANCHES:,} nodes. "
                    "Limit it with --depth or --min-n, or leave out dimensions with many values."
                )
        root.undo_fruitless()
        return root

    def _is_mixed(self, sums: Floats) -> bool:
        contrast = self._coded.contrast
        has_room = contrast.of(sums, "n") >= self._min_n
        return bool(has_room and contrast.squares(sums, contrast.level(sums)) > 0)

    def _ranked(self, counts: Mapping[int, Counts], node: int, scale: float) -> list[int]:
        """Best first. Gains are rounded, so that a tie goes to the first on every engine."""
        gains = {axis: counts[axis].gains[node] for axis in self._free}
        splitting = [axis for axis, gain in gains.items() if gain > -np.inf]
        return sorted(splitting, key=lambda axis: -round(gains[axis] / scale, 10))

    def _scale(self, branch: Branch) -> float:
        """About the largest gain there could be."""
        contrast, sums = self._coded.contrast, branch.sums
        if contrast.is_rate:
            return 1.0
        n, base = contrast.of(sums, "n"), contrast.of(sums, "base")
        return float(contrast.squares(sums, contrast.level(sums)) * n / (base * base or 1))

    def _branch_by_value(
        self, level: Sequence[Branch], counts: Mapping[int, Counts], fixed: int | None
    ) -> None:
        for node, branch in enumerate(level):
            ranked = self._ranked(counts, node, self._scale(branch)) if fixed is None else [fixed]
            for axis in ranked[:1]:
                table = counts[axis].table(node)
                present = np.flatnonzero(self._coded.contrast.of(table, "n") > 0)
                branch.split(axis, [[code] for code in present.tolist()], table)

    def _branch_by_test(self, level: Sequence[Branch], counts: Mapping[int, Counts]) -> None:
        found = {axis: self._evidence(axis, counts[axis], len(level)) for axis in self._free}
        for node, branch in enumerate(level):
            # Nodes share alpha by size, so that it holds for all the leaves together.
            part = float(self._coded.contrast.of(branch.sums, "n")) / self._coded.n
            alpha = self._growth.alpha * part
            needed = -log(alpha * (1 - _ALPHA_FOR_LEADS) / len(self._free))
            for axis in self._ranked(counts, node, self._scale(branch)):
                if found[axis][node] < needed:
                    continue
                table = counts[axis].table(node)
                allowed = branch.conditions.get(axis, range(table.shape[1]))
                if len(groups := self._mergers[axis].groups(table, allowed, alpha)) > 1:
                    branch.split(axis, groups, table)
                    break
            else:
                self._follow_a_lead(branch, node, counts, alpha)

    def _evidence(self, axis: int, counts: Counts, nodes: int) -> Floats:
        step = max(_CELLS_AT_ONCE // counts.size, 1)
        runs = (counts.tables(first, min(step, nodes - first)) for first in range(0, nodes, step))
        return np.concatenate([self._mergers[axis].evidence(tables) for tables in runs])

    def _follow_a_lead(
        self, branch: Branch, node: int, counts: Mapping[int, Counts], alpha: float
    ) -> None:
        """Splits on a condition that shows nothing by itself, so that the next levels can."""
        contrast = self._coded.contrast
        for at, lead in self._leads.items():
            z = contrast.z(counts[at].table(node)[:, 1], branch.sums)
            if z * lead.z <= 0 or evidence(z, len(self._leads)) < -log(alpha):
                continue
            for axis, codes in lead.conditions.items():
                table = counts[axis].table(node)
                n, ordered = contrast.of(table, "n"), self._coded.axes[axis].ordered
                allowed = branch.conditions.get(axis, range(len(n)))
                kept = [code for code in allowed if code < ordered or n[code] > 0]
                groups = [[c for c in kept if (c in codes) is side] for side in (True, False)]
                smallest = min(n[group].sum() for group in groups)
                if smallest > 0 and smallest >= self._min_n:
                    branch.split(axis, sorted(groups), table)
                    sides = contrast.z(branch.children[0].sums, branch.sums)
                    branch.is_tentative = bool(evidence(sides, len(self._leads)) < -log(alpha))
                    return
