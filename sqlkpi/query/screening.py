"""Finds, in the engine, the largest values and the segments whose change is the oddest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.query.comparison import SIDES, side_names
from sqlkpi.query.conditions import all_of
from sqlkpi.query.grouping_sets import by_views, over, place_in_view
from sqlkpi.query.names import as_own, is_missing, literal, or_zero, own, when
from sqlkpi.query.rows import one_if
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import Terms

# A cause that spans several ranges is scored a range at a time.
_PIECES = 5


@dataclass(frozen=True)
class Probe:
    """Asks whether the later period holds its expected part of a sum."""

    sum: str
    square: str
    """The sum that measures its variance."""
    expected: float | None
    """None for the later period's part of the segment's own traffic."""
    floor: float = 0.0
    """Added to the variance, so that a count of one or two does not look extreme."""


def largest_values(
    cells: exp.Expr, keys: Sequence[str], sums: Sequence[str], most: int
) -> exp.Select:
    """`view_id`, the keys and `sums` for each key's largest values and its missing one.

    Then come its number of values, and how many of them are in both periods.
    """
    values = by_views(
        cells, keys, dict(enumerate([key] for key in keys)), {s: own(s) for s in sums}
    )
    size, view = own("n_before") + own("n_after"), own("view_id")
    is_shared = one_if(exp.and_(own("n_before") > 0, own("n_after") > 0))
    ranked = exp.select(
        exp.Star(),
        as_own(over(exp.Count(this=exp.Star()), view), "n_values"),
        as_own(over(exp.Sum(this=is_shared), view), "n_shared"),
        as_own(place_in_view(size, keys), "place"),
    )
    ranked.from_(values.subquery("value_sums", copy=False), copy=False).where(size > 0, copy=False)
    is_missing_value = all_of(own(key).is_(exp.Null()) for key in keys)
    query = exp.select(*map(own, ("view_id", *keys, *sums, "n_values", "n_shared")))
    query.from_(ranked.subquery("ranked", copy=False), copy=False)
    return query.where(exp.or_(own("place") <= most, is_missing_value), copy=False)


def standouts(
    cells: exp.Expr,
    views: Sequence[Sequence[str]],
    probes: Sequence[Probe],
    traffic: str,
    least: Mapping[str, float],
    most: int,
) -> tuple[list[str], exp.Select]:
    """The keys in play, and a query for each view's `most` oddest segments under each probe.

    Its columns are `view_id`, the keys, then each probe's score and the view's mean score. A
    segment is held against those that differ from it in the view's first key alone. So the
    hundreds of cities under one failing device do not crowd out a city that failed. To be a
    cause, a segment must reach `least` in one of those sums, in either period.
    """
    keys = list(dict.fromkeys(key for view in views for key in view))
    summed = [traffic, *(name for probe in probes for name in (probe.sum, probe.square))]
    sums = {name: own(name) for name in side_names(summed)}
    steps = Steps().add("segment_sums", _segment_sums(cells, keys, views, sums, least))
    view, numbers = own("view_id"), range(len(probes))

    def extend(name: str, columns: Mapping[str, exp.Expr]) -> exp.Select:
        query = steps.from_last(exp.Star(), *map(as_own, columns.values(), columns))
        steps.add(name, query)
        return query

    moves: dict[str, exp.Expr] = {}
    for at, probe in enumerate(probes):
        own_part = _ratio(own(f"{traffic}_after"), _both(traffic))
        part = own_part if probe.expected is None else literal(probe.expected)
        moves[f"excess_{at}"] = own(f"{probe.sum}_after") - _both(probe.sum) * part
        moves[f"variance_{at}"] = _both(probe.square) * part * (1 - part)
    pieces = {name: size / _PIECES for name, size in least.items()}
    can_matter = _reaches(pieces, lambda name, side: exp.Abs(this=own(f"{name}_{side}")))
    extend("moves", moves).where(can_matter, copy=False)
    parent = [view, *(_unless_first(key, views) for key in keys)]
    extend("parents", {f"all_{m}": over(exp.Sum(this=own(m)), *parent) for m in moves})
    scores = {}
    for at, probe in enumerate(probes):
        alone, with_siblings = own(f"variance_{at}"), own(f"all_variance_{at}")
        # One whose siblings are all too small to score is held against no change.
        share = when(alone < with_siblings, _ratio(alone, with_siblings), literal(0))
        gap = exp.paren(own(f"excess_{at}") - share * own(f"all_excess_{at}"))
        variance = own(f"variance_{at}") * (literal(1.000001) - share) + literal(probe.floor)
        scores[f"score_{at}"] = _ratio(gap * gap, variance)
    extend("scores", scores)
    extend("usual", {f"usual_{at}": over(exp.Avg(this=own(f"score_{at}")), view) for at in numbers})
    places = {f"place_{at}": place_in_view(own(f"score_{at}"), keys) for at in numbers}
    # Spares the sort the many that cannot lead.
    may_lead = (own(f"score_{at}") * 2 > own(f"usual_{at}") * _lead(at) for at in numbers)
    extend("places", places).where(exp.or_(*may_lead), copy=False)
    measures = (f"{name}_{at}" for at in numbers for name in ("score", "usual"))
    query = steps.from_last(*map(own, ("view_id", *keys, *measures)))
    query.where(exp.or_(*(own(name) <= most for name in places)), copy=False)
    return keys, steps.finish(query)


def _segment_sums(
    cells: exp.Expr,
    keys: Sequence[str],
    views: Sequence[Sequence[str]],
    sums: Terms,
    least: Mapping[str, float],
) -> exp.Query:
    """The first key is the widest. Most views lack it, and read far fewer cells without it; the
    others need only its values that can hold a cause."""
    wide = {at: view for at, view in enumerate(views) if keys[0] in view}
    narrow = {at: view for at, view in enumerate(views) if at not in wide}
    if len(wide) < 3 or not narrow:
        return by_views(cells, keys, wide | narrow, sums)
    totals = (as_own(exp.Sum(this=term.copy()), name) for name, term in sums.items())
    fewer = exp.select(*map(own, keys[1:]), *totals).from_(cells.copy(), copy=False)
    fewer.group_by(*map(own, keys[1:]), copy=False)
    return exp.union(
        by_views(_of_large_values(cells, keys[0], least), keys, wide, sums),
        by_views(fewer.subquery("fewer_cells"), keys, narrow, {name: own(name) for name in sums}),
        distinct=False,
        copy=False,
    )


def _of_large_values(cells: exp.Expr, key: str, least: Mapping[str, float]) -> exp.Subquery:
    is_large = _reaches(least, lambda name, side: exp.Sum(this=exp.Abs(this=own(f"{name}_{side}"))))
    large = exp.select(own(key)).from_(cells.copy()).group_by(own(key)).having(is_large)
    is_kept = exp.or_(is_missing(own(key)), own(key).isin(query=large))
    return exp.select(exp.Star()).from_(cells.copy()).where(is_kept).subquery("large_cells")


def _reaches(least: Mapping[str, float], size_of: Callable[[str, str], exp.Expr]) -> exp.Expr:
    sizes = ((size_of(name, side), size) for name, size in least.items() for side in SIDES)
    return exp.or_(*(found >= literal(size) for found, size in sizes))


def _both(name: str) -> exp.Expr:
    return exp.paren(own(f"{name}_before") + own(f"{name}_after"))


def _lead(at: int) -> exp.Expr:
    """A leader among many scores several times the mean; among few, about the mean."""
    is_small_part = own(f"variance_{at}") * 20 < own(f"all_variance_{at}")
    return when(is_small_part, literal(8), literal(1))


def _unless_first(key: str, views: Sequence[Sequence[str]]) -> exp.Expr:
    led = [at for at, view in enumerate(views) if view[0] == key]
    return when(own("view_id").isin(*led).not_(), own(key)) if led else own(key)


def _ratio(top: exp.Expr, bottom: exp.Expr) -> exp.Expr:
    quotient = top / exp.Nullif(this=bottom.copy(), expression=literal(0))
    return or_zero(quotient)
