"""A dimension's values as small whole numbers, which engines count by quickly."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Any

from sqlkpi import limits
from sqlkpi.cells.ranges import roundest
from sqlkpi.spec.column import ColumnType, names_a_label
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.segment import Range

FINE_BINS = 50
"""Ranges to cut a number into, unless the user says. A search joins them where they are alike."""
LARGEST_VALUES, UNUSUAL_VALUES = 400, 100
"""Of a dimension with more values than both together, only these get a code."""
_BANDS = 10

Codes = Sequence[int]
Conditions = Mapping[int, Codes]
"""For some of the axes, by position, the codes that a row may have."""


@dataclass(frozen=True)
class Axis:
    dimension: Dimension
    keys: tuple[Any, ...]
    """What each code stands for. The next code stands for all values that are not here."""
    n: tuple[float, ...]
    ordered: int
    """How many codes, from the first, are numbers or ranges in ascending order."""
    n_values: int

    @property
    def size(self) -> int:
        return len(self.keys) + self.has_rest

    @property
    def has_rest(self) -> bool:
        return self.n_values > len(self.keys)

    @property
    def values_per_key(self) -> float:
        """Where the keys were picked from more values, the others count as tried too."""
        return max(self.n_values / len(self.keys), 1)

    @property
    def picked(self) -> range:
        """The codes whose rows were chosen by their KPI: the unusual values, and what is left."""
        return range(LARGEST_VALUES, self.size) if self.has_rest else range(0)

    @property
    def is_cut(self) -> bool:
        return self.dimension.edges is not None

    @cached_property
    def stops(self) -> tuple[int, ...]:
        """The codes at which a first, coarse search may start or end a range."""
        if self.ordered <= _BANDS:
            return tuple(range(self.ordered + 1))
        # One very common value, as 0 often is, must not use up all the bands.
        band = sum(self.n[: self.ordered]) / _BANDS
        passed = list(accumulate(min(n, band) for n in self.n[: self.ordered]))
        bands = [round(_BANDS * each / passed[-1] + 1e-9) for each in (0, *passed)]
        heavy = {at + side for at, n in enumerate(self.n) if n >= band for side in (0, 1)}
        steps = {at for at in range(1, self.ordered) if bands[at] > bands[at - 1]}
        inner = {at for at in heavy | steps if 0 < at < self.ordered}
        return (0, *sorted(inner), self.ordered)

    @cached_property
    def bands(self) -> tuple[int, ...]:
        """The code at which each row of a cross table starts, then the end of the last."""
        if not self.is_cut:
            return tuple(range(self.size + 1))
        return (*self.stops, *range(self.ordered + 1, self.size + 1))

    def rows_of(self, codes: Codes) -> slice:
        """Where a run of whole bands is in a cross table."""
        return slice(bisect_left(self.bands, codes[0]), bisect_left(self.bands, codes[-1] + 1))

    def boundary(self, at: int) -> Any:
        """The number at which an ordered code starts. None for either open end."""
        if not 0 < at < self.ordered:
            return None
        return self.dimension.edges[at - 1] if self.dimension.edges else self.keys[at]

    def value(self, codes: Codes, rest: Sequence[object] = ()) -> object:
        """The codes as a segment holds them. `rest` is what the code after the keys stands for."""
        numbers = [each for each in codes if each < self.ordered]
        runs = [
            [each for _, each in run]
            for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
        ]
        values: list[object] = [self.keys[each] for each in numbers]
        if self.is_cut or len(runs) == 1 < len(numbers):
            values = [Range(self.boundary(run[0]), self.boundary(run[-1] + 1)) for run in runs]
        for each in codes[len(numbers) :]:
            values += self.keys[each : each + 1] or rest
        return values[0] if len(values) == 1 else tuple(values)


def axis_of(dimension: Dimension, sizes: Mapping[Any, float], n_values: int) -> Axis:
    """From the `n` of each key that gets a code."""
    missing = [None] if None in sizes else []
    present = [key for key in sizes if key is not None]
    is_ordered = (
        dimension.type.is_number
        and not names_a_label(dimension.name)
        and n_values == len(sizes) <= limits.BINS + 1
        and all(map(math.isfinite, present))
    )
    if dimension.edges is not None:
        present, is_ordered = list(range(len(dimension.edges) + 1)), True
        missing = [None]
        n_values = len(present) + 1
    present.sort(key=None if is_ordered else lambda key: (-sizes[key], str(key)))
    keys = (*present, *missing)
    n = tuple(sizes.get(key, 0.0) for key in keys)
    return Axis(dimension, keys, n, len(present) if is_ordered else 0, n_values)


def with_round_edges(dimension: Dimension) -> Dimension:
    """Adds the roundest number between each two edges: thresholds that people set are round."""
    if not dimension.edges:
        return dimension
    between = {roundest(low, high) for low, high in pairwise(dimension.edges)}
    if dimension.type is ColumnType.INTEGER:
        between = set(map(math.ceil, between))
    return replace(dimension, edges=tuple(sorted({*dimension.edges, *between})))
