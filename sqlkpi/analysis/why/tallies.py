"""Sums in the two periods: of everything, and of each dimension's largest values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlglot import exp

from sqlkpi.analysis.why.periods import Comparison
from sqlkpi.cells.question import Question
from sqlkpi.query.comparison import paired_cells, side_names
from sqlkpi.query.conditions import dimension_key
from sqlkpi.query.names import literal, own
from sqlkpi.query.rows import Rows, one_if
from sqlkpi.query.screening import largest_values
from sqlkpi.query.sums import key_names
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import KpiKind

# Spark numbers grouping sets in one integer.
BATCH = 24
_LARGEST_VALUES = 50
_SMALL_CELL = 10
# By more dimensions, grouping takes most of a gigabyte for a million rows and leaves as many cells.
_MOST_GROUPED = 16


class Tally(NamedTuple):
    """Each field is (before, after)."""

    n: tuple[float, float]
    total: tuple[float, float]
    base: tuple[float, float]
    """The KPI's denominator, which is what a share of traffic is a share of. A sum's is `n`."""

    @classmethod
    def of(cls, sums: Sequence[float | None]) -> Self:
        numbers = [float(each or 0) for each in sums]
        return cls(*((numbers[at], numbers[at + 1]) for at in (0, 2, 4)))

    def kpi(self, kind: KpiKind, side: int) -> float | None:
        if kind is KpiKind.SUM:
            return self.total[side]
        return self.total[side] / self.base[side] if self.base[side] else None

    def share(self, whole: "Tally", side: int) -> float | None:
        return self.base[side] / whole.base[side] if whole.base[side] else None

    def reaches(self, min_n: float) -> bool:
        return all(not n or n >= min_n for n in self.n)


@dataclass(frozen=True)
class Values:
    dimension: Dimension
    key: str
    largest: dict[object, Tally]
    """By the key that the dimension is grouped by. The missing value is always among them."""
    count: int
    shared: int
    """How many values are in both periods."""


@dataclass(frozen=True)
class Cube:
    """The cells of all the dimensions. They may be nearly as many as the rows, so they stay in the
    engine."""

    cells: exp.Expr
    count: int
    whole: Tally
    unlabelled: tuple[float, float]
    unmatched: float
    """The share of traffic in small cells that are in one period only."""
    values: tuple[Values, ...]


def sum_name(question: Question, name: str) -> str:
    """The first of the sums that are equal to this one, so that each is worked out once."""
    terms = question.terms
    term = terms.get(name, terms["total" if name == "dev" else "n"])
    return next(each for each, other in terms.items() if other == term)


def tally_names(question: Question) -> list[str]:
    return side_names([sum_name(question, name) for name in Tally._fields])


def paired(
    question: Question, comparison: Comparison, *sums: str, group: bool = True
) -> exp.Select:
    """`dim_1`, `dim_2`, ..., and in each period a tally's sums and `sums`."""
    keys, rows = key_names(len(question.dimensions)), quickest_rows(question, comparison)
    names = [sum_name(question, name) for name in (*Tally._fields, *sums)]
    query = paired_cells(
        rows,
        dict(zip(keys, map(dimension_key, question.dimensions), strict=True)),
        {name: question.terms[name] for name in names},
        comparison.sides,
        group=group,
    )
    return comparison.without_history(query, rows)


def quickest_rows(question: Question, comparison: Comparison) -> Rows:
    values = [*map(dimension_key, question.dimensions), comparison.clock.time]
    unit = [] if question.unit is None else [question.unit]
    return question.reader.rows([*values, *unit], list(question.terms.values()))


@contextmanager
def cube_of(question: Question, comparison: Comparison) -> Iterator[Cube]:
    engine = question.reader.engine
    sums = ("unlabelled", "dev", "dev_sq", "base_sq")
    query = paired(question, comparison, *sums, group=len(question.dimensions) <= _MOST_GROUPED)
    kept = engine.keep(query)
    try:
        yield _described(question, query.subquery("cells") if kept is None else kept)
    finally:
        if kept is not None:
            engine.release(kept)


def _described(question: Question, cells: exp.Expr) -> Cube:
    names = tally_names(question)
    before, after = own("n_before"), own("n_after")
    is_unmatched = exp.and_((before * after).eq(literal(0)), before + after < _SMALL_CELL)
    unmatched = one_if(is_unmatched) * (own(names[-2]) + own(names[-1]))
    unlabelled = side_names([sum_name(question, "unlabelled")])
    sums = (exp.Sum(this=each) for each in (unmatched, *map(own, [*names, *unlabelled])))
    query = exp.select(exp.Count(this=exp.Star()), *sums).from_(cells.copy())
    count, lone, *totals, lost_before, lost_after = question.reader.fetch_one(query)
    whole = Tally.of(totals)
    keyed = list(zip(key_names(len(question.dimensions)), question.dimensions, strict=True))
    values = (
        each
        for at in range(0, len(keyed), BATCH)
        for each in _values(question, cells, dict(keyed[at : at + BATCH]))
    )
    lost = (lost_before or 0, lost_after or 0)
    return Cube(cells, count, whole, lost, (lone or 0) / (sum(whole.base) or 1), tuple(values))


def _values(question: Question, cells: exp.Expr, keyed: dict[str, Dimension]) -> Iterator[Values]:
    names = tally_names(question)
    sums = list(dict.fromkeys(names))
    query = largest_values(cells, list(keyed), sums, _LARGEST_VALUES)
    found = question.reader.engine.fetch(query)
    places = [1 + len(keyed) + sums.index(name) for name in names]
    for at, (key, dimension) in enumerate(keyed.items()):
        rows = sorted((row for row in found if row[0] == at), key=lambda r: key_order(r[1 + at]))
        largest = {row[1 + at]: Tally.of([row[place] for place in places]) for row in rows}
        count, shared = map(int, rows[0][-2:]) if rows else (0, 0)
        yield Values(dimension, key, largest, count, shared)


def key_order(key: object) -> tuple[bool, object]:
    return key is None, 0 if key is None else key
