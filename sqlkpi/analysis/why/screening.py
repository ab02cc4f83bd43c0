"""Chooses the values worth telling apart, when the cells are too many or too thin to fetch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, zip_longest
from statistics import median

from sqlkpi.analysis.why.tallies import BATCH, Cube, Tally, Values, key_order, sum_name
from sqlkpi.cells.question import Question
from sqlkpi.query.screening import Probe, standouts
from sqlkpi.spec.kpi import KpiKind

MOST_CONDITIONS = 3
MOST_FETCHED = 80_000
"""Sums that reach Python: one for each cell in each slice of time."""

_MOST_DIMENSIONS = 8
_MOST_UNMATCHED = 0.08
_FEWEST_CELLS, _MOST_CELLS = 100, 1_500
_ROWS_PER_CELL = 15
_LEADERS = 4
# With less of the traffic and of the amount, a segment cannot move the KPI enough to be named.
_LEAST_SHARE = 5e-4


@dataclass(frozen=True)
class Axis:
    values: Values
    kept: tuple[object, ...] | None = None
    """The keys told apart; all others count as one. None for every key."""


Lead = dict[str, object]


def choose_axes(
    question: Question, cube: Cube, values: Sequence[Values], slices: int
) -> list[Axis]:
    is_thin = cube.unmatched > _MOST_UNMATCHED and question.kpi.kind is not KpiKind.SUM
    fits = cube.count * slices <= MOST_FETCHED and (not is_thin or cube.count <= _FEWEST_CELLS)
    if not values or (fits and len(values) <= _MOST_DIMENSIONS):
        return list(map(Axis, values))
    if len(values) > _MOST_DIMENSIONS:
        best = dict.fromkeys(key for lead in _leads(question, cube, values, 1) for key in lead)
        values = [each for each in values if each.key in list(best)[:_MOST_DIMENSIONS]]
    room = min(max(sum(cube.whole.n) / _ROWS_PER_CELL, _FEWEST_CELLS), _MOST_CELLS)
    kept: dict[str, set[object]] = {each.key: set() for each in values}
    for lead in _leads(question, cube, values, MOST_CONDITIONS):
        if all(value in kept[key] for key, value in lead.items()):
            continue
        wider = kept | {key: kept[key] | {value} for key, value in lead.items()}
        cells = math.prod(_width(each, wider[each.key]) for each in values)
        if cells <= room or (not any(kept.values()) and cells * slices <= MOST_FETCHED):
            kept = wider
    return [
        Axis(each, None if _is_whole(each, keys) else tuple(sorted(keys, key=key_order)))
        for each in values
        if (keys := kept[each.key])
    ]


def _is_whole(values: Values, kept: set[object]) -> bool:
    # A cause may span several ranges, so none is merged away.
    return values.dimension.edges is not None or len(kept) + 1 >= values.count


def _width(values: Values, kept: set[object]) -> int:
    return values.count if kept and _is_whole(values, kept) else len(kept) + 1


def _leads(question: Question, cube: Cube, values: Sequence[Values], order: int) -> list[Lead]:
    """Segments of up to `order` conditions, the oddest first; rate and traffic take turns."""
    probes, traffic = _probes(question, cube), sum_name(question, "base")
    least = _least_sums(question, cube.whole)
    widest_first = sorted(values, key=lambda each: -each.count)
    found: list[tuple[Lead, float, Sequence[float]]] = []
    usual = []
    for at in range(0, len(values), BATCH):
        counts = {each.key: each.count for each in widest_first[at : at + BATCH]}
        views = [view for size in range(order) for view in combinations(counts, size + 1)]
        keys, query = standouts(cube.cells, views, probes, traffic, least, _LEADERS)
        rows = question.reader.engine.fetch(query)
        usual += list({row[0]: row[len(keys) + 2 :: 2] for row in rows}.values())
        for view_id, *row in rows:
            lead = {key: row[keys.index(key)] for key in views[view_id]}
            rivals = math.prod(counts[key] for key in lead) * len(values) ** len(lead)
            found.append((lead, 2 * math.log(rivals), row[len(keys) :: 2]))
    found.sort(key=lambda each: repr(each[0]))
    rankings = []
    for at in range(len(probes) if found else 0):
        scale = median(each[at] for each in usual) or 1.0
        # Never above the scale of counts: real causes lift the mean of every small view.
        scale = min(scale, 1.0)
        ranked = sorted(found, key=lambda each: round(each[1] - each[2][at] / scale, 6))
        clear = [lead for lead, bar, scores in ranked if scores[at] / scale > bar]
        rankings.append(_echoes_last(clear) + [lead for lead, _, _ in ranked[len(clear) :]])
    return [lead for turn in zip_longest(*rankings) for lead in turn]


def _least_sums(question: Question, whole: Tally) -> dict[str, float]:
    traffic, amount = (min(map(abs, sums)) for sums in (whole.base, whole.total))
    if question.kpi.kind is KpiKind.RATE:
        # A rate near 1 is moved by its few failures.
        traffic = min(traffic, *(n - hits for n, hits in zip(whole.base, whole.total, strict=True)))
    elif question.kpi.centre:
        # Such a mean is judged against its spread, which is not known yet.
        traffic = 0
    sizes = {sum_name(question, "dev"): amount, sum_name(question, "base"): traffic}
    return {name: _LEAST_SHARE * size for name, size in sizes.items()}


def _echoes_last(ranked: Sequence[Lead]) -> list[Lead]:
    """Every part of a strong cause stands out too, and would take the room of a weaker cause."""
    is_echo = [
        any(stronger.items() < lead.items() for stronger in ranked[:at])
        for at, lead in enumerate(ranked)
    ]
    return [ranked[at] for at in sorted(range(len(ranked)), key=is_echo.__getitem__)]


def _probes(question: Question, cube: Cube) -> list[Probe]:
    kind, whole = question.kpi.kind, cube.whole
    amount, square = sum_name(question, "dev"), sum_name(question, "dev_sq")
    later = whole.n[1] / sum(whole.n)
    if kind is KpiKind.SUM:
        return [Probe(amount, square, later)]
    base, base_square = sum_name(question, "base"), sum_name(question, "base_sq")
    return [
        Probe(amount, square, None, floor=float(kind is KpiKind.RATE)),
        Probe(base, base_square, later, floor=float(kind is not KpiKind.RATIO)),
    ]
