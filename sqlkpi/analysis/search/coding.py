"""The question's cells with every value coded, held in the engine while a search runs."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from sqlkpi.analysis.search.axes import LARGEST_VALUES, UNUSUAL_VALUES, Axis, Conditions, axis_of
from sqlkpi.cells.question import Question
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError, LimitError
from sqlkpi.query.coded import (
    CODED,
    as_code,
    code,
    coded_query,
    leading_values_query,
    tally,
    values_query,
    within,
)
from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.names import or_zero, own, own_table, stacked
from sqlkpi.query.rollup import node_sums
from sqlkpi.query.rows import Rows
from sqlkpi.results.base import count
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.segment import Segment
from sqlkpi.stats.arrays import Floats
from sqlkpi.stats.contrast import Contrast

MOST_BRANCHES = 20_000
# With more dimensions than this, cells are seldom fewer than rows.
_MOST_GROUPED = 8
# Past this, grouping by that many takes far more memory than the codes of the rows do.
_MOST_REGROUPED_ROWS = 500_000
_FEW_CELLS = 500_000
_FEW_READERS = 8
# DuckDB then counts a shared cross table into an array, rather than a hash table.
_ARRAY_BITS = 15


@dataclass(frozen=True)
class Coded:
    question: Question
    axes: Sequence[Axis]
    sums: Sequence[str]
    """The columns that hold the sums, in the order of the arrays' first axis."""
    contrast: Contrast
    origin: exp.Table
    definition: exp.Select | None
    """What `origin` stands for, where the engine could not keep it."""
    is_large: bool
    """Whether DuckDB keeps it, with many cells."""
    _rests: dict[int, list[object]] = field(default_factory=dict)

    def select(self, *nodes: exp.Expr) -> exp.Select:
        return exp.Select(expressions=list(nodes)).from_(self.origin.copy(), copy=False)

    def arrays(self, query: exp.Select) -> list[NDArray[Any]]:
        if self.definition is not None:
            first = exp.CTE(
                this=self.definition.copy(), alias=exp.TableAlias(this=self.origin.this)
            )
            query.set("with_", exp.With(expressions=[first, *query.ctes]))
        engine = self.question.reader.engine
        if not self.is_large or not isinstance(engine, DuckDBEngine):
            return engine.arrays(query)
        with engine.setting("perfect_ht_threshold", _ARRAY_BITS):
            return engine.arrays(query)

    @contextmanager
    def step(self, name: str, query: exp.Select, readers: int, is_cheap: bool) -> Iterator[exp.CTE]:
        """`query` over the cells, as a step for queries that read it so many times in all.

        DuckDB reads a table three times as fast as its own copy of a step, so each reader works
        out a cheap step anew, and many readers of many cells get a table.
        """
        engine, alias = self.question.reader.engine, exp.TableAlias(this=own_table(name).this)
        if not self.is_large or readers <= _FEW_READERS or (kept := engine.keep(query)) is None:
            is_cheap = is_cheap and self.definition is None
            yield exp.CTE(this=query, alias=alias, materialized=False if is_cheap else None)
            return
        try:
            yield exp.CTE(this=exp.select("*").from_(kept.copy()), alias=alias, materialized=False)
        finally:
            engine.release(kept)

    def tally(self, part: int, key: exp.Expr, where: exp.Expr | None = None) -> exp.Select:
        return tally(part, key, self.sums, self.origin, where)

    def tallies(
        self, parts: Sequence[exp.Select], sizes: Sequence[int], *steps: exp.CTE
    ) -> list[Floats]:
        """Each part's sums for every place up to its size, from one query that has `steps`."""
        query = exp.select(exp.Star()).from_(
            stacked(parts).subquery("tallies", copy=False), copy=False
        )
        if steps:
            query.set("with_", exp.With(expressions=list(steps)))
        part, place, *sums = self.arrays(query)
        starts = np.cumsum([0, *sizes])
        flat = np.zeros((len(sums), starts[-1]))
        flat[:, starts[part.astype(np.intp)] + place.astype(np.intp)] = sums
        return np.split(flat, starts[1:-1], axis=1)

    def sums_of(self, segments: Sequence[Conditions]) -> Floats:
        """A column for each segment."""
        parts = [self.tally(at, code(0) * 0, within(each)) for at, each in enumerate(segments)]
        return np.hstack(self.tallies(parts, [1] * len(parts)))

    @cached_property
    def whole(self) -> Floats:
        sums = self.sums_of([{}])[:, 0]
        if not np.isfinite(sums).all():
            raise InputError(
                f"{self.question.kpi.text} is infinite or too large to square in some rows. "
                "Leave them out with --where."
            )
        return sums

    @property
    def n(self) -> float:
        return float(self.contrast.of(self.whole, "n"))

    def count_unlabelled(self) -> float:
        [[found]] = self.arrays(self.select(or_zero(exp.Sum(this=own("unlabelled")))))
        return count(float(found))

    def band(self, axis: int) -> exp.Expr:
        """The row of a cross table that a code falls in."""
        if not self.axes[axis].is_cut:
            return code(axis)
        starts = self.axes[axis].bands[1:-1]
        band = dimension_key(Dimension("band", code(axis), ColumnType.INTEGER, starts))
        return as_code(band, len(starts))

    def segment(self, conditions: Conditions) -> Segment:
        return {
            self.axes[at].dimension.name: self.axes[at].value(
                codes, self._uncoded(at) if codes[-1] == len(self.axes[at].keys) else ()
            )
            for at, codes in conditions.items()
        }

    def _uncoded(self, position: int) -> list[object]:
        """The values that share an axis's last code."""
        if position not in self._rests:
            axis, question = self.axes[position], self.question
            rows = question.rows(keep=False)
            query = values_query(rows, axis.dimension, question.terms, MOST_BRANCHES)
            values = {value for value, _ in question.reader.engine.fetch(query)}
            self._rests[position] = sorted(values.difference(axis.keys), key=str)
        return self._rests[position]

    def node_sums(self, sums: Floats) -> list[float]:
        names = node_sums(self.question.kpi.kind)
        return [float(self.contrast.of(sums, name)) for name in names]


@contextmanager
def coded(question: Question, in_full: Collection[str] = ()) -> Iterator[Coded]:
    """The dimensions named in `in_full` get a code for every value, however many they have."""
    engine, dimensions = question.reader.engine, question.dimensions
    is_narrow = question.unit is None and len(dimensions) <= _MOST_GROUPED
    rows = question.rows(keep=is_narrow)
    axes = [_axis(question, rows, each, each.name in in_full) for each in dimensions]
    # Only the whole needs `unlabelled`, and each sum slows every pass over the cells.
    searched = {name: term for name, term in question.terms.items() if name != "unlabelled"}
    first_names = {term: name for name, term in reversed(searched.items())}
    terms = {name: term for name, term in searched.items() if first_names[term] == name}
    sums = [*terms, *(["pairs"] if question.unit else [])]
    places = {name: sums.index(first_names[term]) for name, term in searched.items()}
    places |= {name: at for at, name in enumerate(sums)}
    is_rate = question.kpi.kind is KpiKind.RATE
    contrast = Contrast(places, is_rate, question.clustering.correlation)
    is_small = sum(axes[0].n) <= _MOST_REGROUPED_ROWS
    regroup = rows.keys is None and (is_narrow or is_small)
    keys = [axis.keys for axis in axes]
    terms["unlabelled"] = question.terms["unlabelled"]
    # A value without a row that counts has no code. It adds nothing to the one that it shares.
    last_codes = [max(axis.size - 1, 0) for axis in axes]
    query = coded_query(rows, dimensions, keys, last_codes, terms, question.unit, regroup=regroup)
    kept = engine.keep(query)
    try:
        origin, definition = (kept, None) if kept else (own_table(CODED), query)
        counting = exp.select(exp.Count(this=exp.Star())).from_(origin.copy(), copy=False)
        is_large = bool(kept) and question.reader.fetch_one(counting)[0] > _FEW_CELLS
        yield Coded(question, axes, sums, contrast, origin, definition, is_large)
    finally:
        if kept is not None:
            engine.release(kept)


def _axis(question: Question, rows: Rows, dimension: Dimension, in_full: bool) -> Axis:
    most = MOST_BRANCHES if in_full or dimension.edges else LARGEST_VALUES + UNUSUAL_VALUES
    fetch = question.reader.engine.fetch
    found = fetch(values_query(rows, dimension, question.terms, most + 1))
    if (n_values := len(found)) > most:
        found = fetch(
            leading_values_query(rows, dimension, question.terms, LARGEST_VALUES, UNUSUAL_VALUES)
        )
        n_values = found[0][2]
    if in_full and n_values > most:
        raise LimitError(
            f"{dimension.name} has {n_values:,} values, and an automatic tree gives a branch each "
            f"to at most {most:,}. Leave it out, or let the tree merge values."
        )
    return axis_of(dimension, {key: n for key, n, *_ in found}, n_values)
