"""The sums of every segment of several sets of dimensions, from one scan."""

from collections.abc import Sequence

from sqlglot import exp

from sqlkpi.query.grouping_sets import by_views, place_in_view
from sqlkpi.query.names import as_own, is_missing, literal, or_zero, own, own_table
from sqlkpi.query.rows import Rows
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import Terms, key_names, keyed_rows, only_visitor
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
    visitor: exp.Expr | None = None,
) -> exp.Select:
    """The set, `dim_1`, `dim_2`, ... and the sums, of each set's `most` largest segments.

    They come largest first. With `visitor`, those whose rows are all one visitor's are left out.
    """
    keys = key_names(len(dimensions))
    keyed, is_shared = keyed_rows(rows, dimensions, terms), None
    if visitor is not None:
        keyed.select(as_own(rows.value(visitor), "unit"), copy=False)
        is_shared = is_missing(only_visitor([own("unit")], own("n")))
    steps = Steps().add("keyed_rows", keyed)
    views = {mask: [keys[at] for at in positions(mask)] for mask in masks}
    added = {name: own(name) for name in terms}
    steps.add("segments", by_views(own_table(steps.last), keys, views, added, is_shared))
    placed = steps.from_last(exp.Star(), as_own(place_in_view(own("n"), keys), "place"))
    steps.add("placed", placed.where(own("n") >= literal(min_n), own("n") > 0, copy=False))
    sums = (as_own(or_zero(own(name)), name) for name in terms)
    query = steps.from_last(*map(own, ("view_id", *keys)), *sums).where(own("place") <= most)
    return steps.finish(query.order_by(own("place"), own("view_id"), copy=False))
