"""The sums of every segment of several sets of dimensions, from one scan."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from sqlglot import exp

from sqlkpi.query.names import as_own, literal, own
from sqlkpi.query.rows import Rows
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import Terms, key_names, keyed_rows, summed
from sqlkpi.spec.dimension import Dimension


def positions(mask: int) -> list[int]:
    """A set of dimensions is a number in which bit `at` stands for the dimension at `at`."""
    return [at for at in range(mask.bit_length()) if mask >> at & 1]


def groupings_query(
    rows: Rows,
    dimensions: Sequence[Dimension],
    terms: Terms,
    masks: Sequence[int],
    min_n: float,
    most: int,
) -> exp.Select:
    """`mask`, `dim_1`, `dim_2`, ... and the sums, of each set's `most` largest segments.

    They come largest first. Every dimension must be in one of the sets.
    """
    keys, steps = key_names(len(dimensions)), Steps()
    steps.add("keyed_rows", keyed_rows(rows, dimensions, terms))
    bits = [
        exp.paren(1 - exp.Grouping(expressions=[own(key)])) * (1 << at)
        for at, key in enumerate(keys)
    ]
    sums = [
        as_own(exp.Coalesce(this=each.this, expressions=[literal(0)]), each.alias)
        for each in summed(list(terms))
    ]
    grouped = steps.from_last(
        as_own(reduce(add, bits) if bits else literal(0), "mask"), *map(own, keys), *sums
    )
    sets = [exp.Tuple(expressions=[own(keys[at]) for at in positions(mask)]) for mask in masks]
    if keys:
        grouped.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=sets)]))
    steps.add("segments", grouped)
    largest_first = [exp.Ordered(this=own("n"), desc=True, nulls_first=False)]
    largest_first += [exp.Ordered(this=own(key), nulls_first=False) for key in keys]
    place = exp.Window(
        this=exp.RowNumber(), partition_by=[own("mask")], order=exp.Order(expressions=largest_first)
    )
    placed = steps.from_last(exp.Star(), as_own(place, "place"))
    steps.add("placed", placed.where(own("n") >= literal(min_n), own("n") > 0, copy=False))
    query = steps.from_last(*map(own, ("mask", *keys, *terms))).where(own("place") <= most)
    return steps.finish(query.order_by(own("place"), own("mask"), copy=False))
