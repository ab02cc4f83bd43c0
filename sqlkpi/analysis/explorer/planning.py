"""Chooses which nodes a report holds, so that its size and the work for it have a bound."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlkpi.engines.base import Row
from sqlkpi.query.groupings import positions
from sqlkpi.results.explorer import ROOT

MOST_CHILDREN = 50
MOST_SEGMENTS_A_SET = 20_000
_FREELY_COMBINED = 4
_MOST_LEVELS = 5
# About the bytes that a node and a mention of one add to the page, and that all may add.
_NODE_BYTES, _MENTION_BYTES, _MOST_BYTES = 45, 12, 2_000_000
_MOST_EXPECTED_NODES = 60_000
# Each set is a pass over the cells. Sums that do not add up take a query for each, and more.
_MOST_SETS, _MOST_PASSED_CELLS = 250, 200_000_000
_DEARER_FROM_ROWS, _MOST_CELLS_FROM_ROWS = 16, 2_000_000


class PlannedSplit(NamedTuple):
    parent: int
    dimension: int
    children: list[int]
    has_rest: bool
    other: int | None


@dataclass
class Plan:
    """Nodes by position: each one's set of dimensions, its key in each, and its sums, `n` first."""

    masks: list[int] = field(default_factory=list)
    keys: list[Row] = field(default_factory=list)
    sums: list[Row] = field(default_factory=list)
    splits: list[PlannedSplit] = field(default_factory=list)
    bounded: set[int] = field(default_factory=set)

    def add(self, mask: int, keys: Row, sums: Row) -> int:
        self.masks.append(mask)
        self.keys.append(keys)
        self.sums.append(sums)
        return len(self.masks) - 1


def choose_sets(
    n_values: Sequence[int | None], most_nodes: float, cells: int, adds_up: bool
) -> list[int]:
    """Every dimension alone, the best few in every combination, then others as far as they fit.

    Pairs come before triples, and so on. No set is expected to have more than `most_nodes` nodes.
    """
    count = len(n_values)
    chosen = dict.fromkeys(1 << at for at in range(count))
    is_slow = not adds_up and cells > _MOST_CELLS_FROM_ROWS
    chosen.update(dict.fromkeys(range(1, 1 << min(count, _FREELY_COMBINED - is_slow))))
    most_sets = min(_MOST_SETS, _MOST_PASSED_CELLS // max(cells, 1))
    most_sets = count + (most_sets if adds_up else most_sets // _DEARER_FROM_ROWS)

    def nodes_of(mask: int) -> float:
        sizes = (min(n_values[at] or MOST_CHILDREN, MOST_CHILDREN) for at in positions(mask))
        return min(math.prod(sizes), most_nodes)

    expected = sum(map(nodes_of, chosen))
    waiting = [(1, _remoteness(1 << at), 1 << at) for at in range(count)]
    while waiting and len(chosen) < most_sets:
        size, _, mask = heapq.heappop(waiting)
        if mask not in chosen:
            has_subsets = all(mask ^ 1 << at in chosen for at in positions(mask))
            if not has_subsets or expected + nodes_of(mask) > _MOST_EXPECTED_NODES:
                continue
            chosen[mask] = None
            expected += nodes_of(mask)
        for at in range(mask.bit_length(), count) if size < _MOST_LEVELS else ():
            heapq.heappush(waiting, (size + 1, _remoteness(mask | 1 << at), mask | 1 << at))
    return list(chosen)


def _remoteness(mask: int) -> int:
    """How unlikely a reader is to want this set: it grows with each dimension, and their rank."""
    return math.prod(at + 8 for at in positions(mask))


def plan_nodes(segments: Sequence[Row], width: int, masks: Sequence[int], min_n: float) -> Plan:
    """From `groupings_query`. Large nodes and good dimensions are opened first."""
    families, sizes = _families(segments, width), Counter(row[0] for row in segments)
    offers = {mask: _offers(mask, width, masks) for mask in (0, *masks)}
    plan, known = Plan(), dict[int, int]()
    plan.add(0, (None,) * width, next(row for row in segments if not row[0])[width + 1 :])
    waiting: list[tuple[float, int, int, list[Row]]] = []

    def offer(node: int) -> None:
        mask, keys, n = plan.masks[node], plan.keys[node], plan.sums[node][0]
        if mask.bit_count() + len(offers[mask]) < width and n > min_n:
            plan.bounded.add(node)
        for at, remoteness in offers[mask]:
            if members := families.get((at, mask, *keys)):
                urgency = math.inf if node == ROOT else n / remoteness
                heapq.heappush(waiting, (-urgency, node, at, members))
            elif sizes[mask | 1 << at] == MOST_SEGMENTS_A_SET:
                plan.bounded.add(node)

    offer(ROOT)
    spent = 0
    while waiting:
        _, parent, at, members = heapq.heappop(waiting)
        if spent + len(plan.sums) * _NODE_BYTES > _MOST_BYTES:
            plan.bounded.add(parent)
            continue
        children = []
        for row in members[:MOST_CHILDREN]:
            if (child := known.get(id(row))) is None:
                child = known[id(row)] = plan.add(row[0], row[1 : width + 1], row[width + 1 :])
                offer(child)
            children.append(child)
        rest = _rest(plan.sums[parent], [plan.sums[child] for child in children])
        other = plan.add(-1, (), rest) if rest[0] > 0 and rest[0] >= min_n else None
        plan.splits.append(PlannedSplit(parent, at, children, rest[0] > 0, other))
        spent += (len(children) + 1) * _MENTION_BYTES
    return plan


def _families(segments: Sequence[Row], width: int) -> dict[tuple[Any, ...], list[Row]]:
    """The segments, under (dimension, the parent's set, the parent's keys) for each parent."""
    families: dict[tuple[Any, ...], list[Row]] = {}
    members = {mask: positions(mask) for mask in {row[0] for row in segments}}
    for row in segments:
        for at in members[row[0]]:
            parent = (at, row[0] ^ 1 << at, *row[1 : at + 1], None, *row[at + 2 : width + 1])
            families.setdefault(parent, []).append(row)
    return families


def _offers(mask: int, width: int, masks: Sequence[int]) -> list[tuple[int, int]]:
    wider = {at: mask | 1 << at for at in range(width) if not mask >> at & 1}
    return [(at, _remoteness(each)) for at, each in wider.items() if each in masks]


def _rest(whole: Row, parts: Sequence[Row]) -> Row:
    rest = []
    for total, shown in zip(whole, zip(*parts, strict=True), strict=True):
        left = total - sum(shown)
        # What is left of sums that cancel is only their rounding.
        rest.append(0.0 if abs(left) <= 1e-12 * abs(total) else left)
    return tuple(rest)
