"""The cells that reach Python, in each slice of time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlglot import exp

from sqlkpi.analysis.why.periods import Comparison
from sqlkpi.analysis.why.screening import Axis
from sqlkpi.analysis.why.tallies import Tally, key_order, quickest_rows, sum_name
from sqlkpi.cells.question import Question
from sqlkpi.errors import InputError
from sqlkpi.query.comparison import with_unit_pairs
from sqlkpi.query.conditions import dimension_key, value_condition
from sqlkpi.query.names import first_of, literal
from sqlkpi.query.sums import SPREAD, grouped_by, key_names
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.stats.arrays import Floats, Ints, Mask, distinct_columns


@dataclass(frozen=True)
class Grid:
    kpi: Kpi
    axes: tuple[Axis, ...]
    keys: tuple[Sequence[object], ...]
    """For each axis, the key of each code. A code past the end is all the other keys."""
    codes: Ints
    """Axes by cells."""
    sums: Mapping[str, Floats]
    """Each is cells by slices. Slices without rows are left out."""
    periods: tuple[Ints, Ints]
    """The slices of each period."""
    history: Ints
    lengths: Floats
    """Of each slice, in time."""
    correlation: float = 0.0
    """Between the outcomes of two rows of one unit."""

    def sides(self, name: str) -> Floats:
        """A sum in the two periods, by cells."""
        return self.by_period(self.sums[name])

    def by_period(self, by_slice: Floats) -> Floats:
        return np.stack([by_slice[:, slices].sum(axis=1) for slices in self.periods])

    def tally(self, cells: Mask) -> Tally:
        return Tally.of([each for name in Tally._fields for each in self.sides(name) @ cells])

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """The runs of slices within which nothing should have changed."""
        before, after = self.periods
        return np.concatenate([self.history, before]), after

    @property
    def has_slices(self) -> bool:
        return sum(map(len, self.spans)) > 3

    @property
    def is_in_step(self) -> bool:
        return len(self.spans[0]) == len(self.spans[1])


def fetch_grid(
    question: Question, comparison: Comparison, axes: Sequence[Axis], whole: Tally
) -> Grid:
    wanted = [*Tally._fields, "dev", "dev_sq"]
    if question.kpi.kind is not KpiKind.SUM:
        wanted += SPREAD[2:]
    names = {name: sum_name(question, name) for name in wanted}
    fetched = list(dict.fromkeys(names.values()))
    found = question.reader.engine.fetch(_query(question, comparison, axes, fetched, whole))
    # Values with only unlabelled or weightless rows would count as tried.
    found = [row for row in found if any(row[len(axes) + 1 :])]
    columns = list(zip(*found, strict=True))
    keys, codes = [], np.zeros((len(axes) + 1, len(found)), np.intp)
    for at, axis in enumerate(axes):
        seen = sorted(set(columns[at]), key=key_order)
        keys.append(seen if axis.kept is None else axis.kept)
        code_of = {key: code if axis.kept is None else key for code, key in enumerate(seen)}
        codes[at] = list(map(code_of.__getitem__, columns[at]))
    first, cell = distinct_columns(codes)
    numbers = np.array(columns[len(axes) :], dtype=float)
    if not np.isfinite(numbers).all():
        raise InputError(f"{question.kpi.text} is infinite in some rows. Use --where to drop them.")
    sums = np.zeros((len(numbers) - 1, len(first), len(comparison.slices)))
    sums[:, cell, numbers[0].astype(np.intp)] = numbers[1:]
    filled = np.flatnonzero(sums[0].sum(axis=0) > 0)
    by_name = dict(zip([*fetched, "pairs"], sums[:, :, filled], strict=False))
    before, after = (np.isin(filled, comparison.slices_in(each)) for each in comparison.periods)
    return Grid(
        question.kpi,
        tuple(axes),
        tuple(keys),
        codes[:-1, first],
        {name: by_name[each] for name, each in names.items()}
        | {"pairs": by_name.get("pairs", 0 * by_name["n"])},
        (np.flatnonzero(before), np.flatnonzero(after)),
        np.flatnonzero(~before & ~after),
        _lengths(comparison)[filled],
        question.clustering.correlation,
    )


def _lengths(comparison: Comparison) -> Floats:
    if all(period.is_whole_days for period in comparison.periods):
        return np.array([each.length.days for each in comparison.slices], float)
    # A range's last moment may stand for a whole minute or hour of rows.
    return np.ones(len(comparison.slices))


def _query(
    question: Question,
    comparison: Comparison,
    axes: Sequence[Axis],
    sums: Sequence[str],
    whole: Tally,
) -> exp.Select:
    keys = dict(zip(key_names(len(axes)), map(_key, axes), strict=True))
    keys["slice"] = comparison.clock.position(comparison.slices)
    rows = quickest_rows(question.about([axis.values.dimension for axis in axes]), comparison)
    terms = {name: question.terms[name] for name in sums}
    if question.unit is None:
        return grouped_by(rows, keys, terms)
    odds = math.sqrt(whole.n[1] / whole.n[0])
    leans = dict.fromkeys(range(len(comparison.slices)), 0.0)
    for period, lean in zip(comparison.periods, (-odds, 1 / odds), strict=True):
        leans |= dict.fromkeys(comparison.slices_in(period), lean)
    unit_cells = grouped_by(rows, keys | {"unit": question.unit}, terms)
    return with_unit_pairs(unit_cells, list(keys), sums, leans)


def _key(axis: Axis) -> exp.Expr:
    key = dimension_key(axis.values.dimension)
    if axis.kept is None:
        return key
    codes = [(value_condition(key, each), literal(at)) for at, each in enumerate(axis.kept)]
    return first_of(codes, literal(len(axis.kept)))
