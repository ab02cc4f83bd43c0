"""Cuts numbers into ranges of about equal size, at round numbers."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, pairwise

from sqlglot import exp

from sqlkpi.cells.reader import Reader
from sqlkpi.query.names import as_own, double, literal, own, when
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import Terms, grouped_by

MOST_VALUES = 32
DEFAULT_BINS = 10

# Buckets widen by 1% each, away from the origin: fine enough for any scale or tail.
_BUCKETS_PER_E = 100
_SLICES_PER_BIN = 8
_LARGEST = 1e300


@dataclass(frozen=True)
class _Slice:
    low: float
    high: float
    n: float


def find_edges(reader: Reader, number: exp.Expr, n: exp.Expr, bins: int) -> tuple[float, ...]:
    """The edges depend on the rows alone: not on their order, the engine, or a sample."""
    if (buckets := fine_buckets(reader, number, {"n": n})) is None:
        return ()
    steps = Steps().add("buckets", buckets)
    steps.add("resolution", exp.select(as_own(literal(bins * _SLICES_PER_BIN), "slices")))
    steps.apply("slices")
    found = reader.engine.fetch(steps.finish(steps.from_last(*map(own, ("low", "high", "n")))))
    return _edges([_Slice(*row) for row in sorted(found)], bins)


def fine_buckets(reader: Reader, number: exp.Expr, terms: Terms) -> exp.Select | None:
    """`bucket`, the sums of the terms, `low` and `high`. None if there is no finite number."""
    value = double(number)
    finite = when(exp.Abs(this=value.copy()) < literal(_LARGEST), value)
    rows = reader.rows([number], list(terms.values()))
    ends = [end(this=rows.value(finite)) for end in (exp.Min, exp.Max)]
    low, high = reader.fetch_one(rows.select(*ends))
    if low is None:
        return None
    origin = min(max(0.0, low), high)
    buckets = grouped_by(rows, {"bucket": _bucket(finite, origin)}, terms)
    return buckets.select(*map(as_own, ends, ("low", "high")), copy=False)


def _bucket(value: exp.Expr, origin: float) -> exp.Expr:
    offset = exp.paren(value - exp.paren(literal(origin))) if origin else value
    size = exp.Ln(this=exp.Nullif(this=exp.Abs(this=offset.copy()), expression=literal(0)))
    # 1000 is more than the logarithm of any double, so the sign alone tells the side.
    rank = exp.Floor(this=exp.paren(size + 1000) * _BUCKETS_PER_E)
    return exp.Coalesce(
        this=exp.Sign(this=offset.copy()) * rank,
        expressions=[when(offset.eq(0), literal(0))],
    )


def _edges(slices: Sequence[_Slice], bins: int) -> tuple[float, ...]:
    """A value that fills a range by itself, as revenue 0 does, gets one; the rest are shared."""
    whole = sum(each.n for each in slices)
    heavy = [each for each in slices if each.low == each.high and each.n >= whole / bins]
    edges = {
        roundest(below.high, above.low)
        for below, above in pairwise(slices)
        if below in heavy or above in heavy
    }
    light = [each for each in slices if each not in heavy]
    shared = bins - len(edges)
    passed = list(accumulate(each.n for each in light))
    for part in range(1, shared if light else 0):
        # Anywhere within a third of a range of the exact point will do, so pick a round number.
        first, last = (
            light[bisect_left(passed, passed[-1] * (part + leeway) / shared)]
            for leeway in (-1 / 3, 1 / 3)
        )
        if first.low < last.high:
            edges.add(roundest(first.low, last.high))
        elif first != slices[0]:
            edges.add(roundest(slices[slices.index(first) - 1].high, first.low))
    return tuple(sorted(edges)[: bins - 1])


def roundest(above: float, up_to: float) -> float:
    """The number with the fewest digits for which `above < number <= up_to`."""
    if above < 0 <= up_to:
        return 0
    top = Decimal(repr(up_to))
    for power in range(max(top.adjusted(), Decimal(above).adjusted()), top.adjusted() - 18, -1):
        for step in (Decimal(digit).scaleb(power - 1) for digit in (10, 5)):
            number = math.floor(top / step) * step
            if above < float(number) <= up_to:
                return (
                    int(number) if number == int(number) and abs(number) < 1e18 else float(number)
                )
    return up_to
