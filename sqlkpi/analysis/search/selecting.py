"""Keeps the candidates that the others do not account for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from sqlglot import exp

from sqlkpi.analysis.search.coding import Coded
from sqlkpi.analysis.search.crosstabs import Crossing, crosstabs
from sqlkpi.analysis.search.cutting import sharpened
from sqlkpi.analysis.search.grouping import grouped
from sqlkpi.analysis.search.scanning import Candidate
from sqlkpi.query.coded import weighted_count, within
from sqlkpi.query.names import cast, double, literal, own
from sqlkpi.stats.contrast import evidence
from sqlkpi.stats.overlaps import Claims, Link, Model, Overlaps

_ROUNDS = 6
MOST_SEGMENTS = 24
_SHORTLIST = 20
_MOST_RIVALS = 16
"""With the two above, under 63: a pattern has a bit of a BIGINT for each."""
_SHORTLISTED_PER_AXIS = 8
_MOST_PATTERNS = 20_000
# What is left of a candidate understates its test where it overlaps the chosen ones.
_BENEFIT_OF_DOUBT = 1.25


@dataclass(frozen=True)
class Selection:
    chosen: Sequence[Candidate] = ()
    effects: Sequence[float] = ()
    """What each adds to the KPI of its rows, with the others held fixed."""


def select(coded: Coded, candidates: Sequence[Candidate], min_n: float, alpha: float) -> Selection:
    """In rounds: weigh a shortlist, then ask the engine what is left of all the others."""
    selection, waiting = Selection(), list(candidates)
    promising = waiting
    for remaining in reversed(range(_ROUNDS)):
        if not (shortlist := _shortlist(promising)):
            break
        waiting = _without(waiting, shortlist)
        rivals = [each.rival for each in shortlist if each.rival][:_MOST_RIVALS]
        weighed = [*selection.chosen, *sharpened(coded, [*shortlist, *rivals], min_n)]
        overlaps = overlaps_of(coded, weighed)
        earlier = list(range(len(selection.chosen)))
        chosen = overlaps.select(earlier, _claims(weighed), alpha, MOST_SEGMENTS)
        is_unchanged = chosen == earlier
        # Joined now, so that the values of one dimension do not use up the room for others.
        joined = grouped(coded, [(weighed[at], overlaps.sums_of(at)) for at in chosen], alpha)
        if len(joined) < len(chosen):
            weighed, chosen = [each for each, _ in joined], list(range(len(joined)))
            overlaps = overlaps_of(coded, weighed)
        effects = overlaps.own_effects(chosen, _claims(weighed))
        selection = Selection([weighed[at] for at in chosen], effects)
        if len(chosen) >= MOST_SEGMENTS or not remaining or not waiting:
            break
        if is_unchanged:
            promising = _without(promising, shortlist)
        else:
            residual = _residual(coded, selection.chosen, overlaps.model(chosen))
            promising = _unexplained(coded, waiting, residual, alpha)
    return selection


def _claims(candidates: Sequence[Candidate]) -> Claims:
    return Claims(*np.array([(each.z, each.tried, len(each.conditions)) for each in candidates]).T)


def _without(candidates: Sequence[Candidate], gone: Sequence[Candidate]) -> list[Candidate]:
    return [each for each in candidates if not any(each is other for other in gone)]


def _shortlist(ranked: Sequence[Candidate]) -> list[Candidate]:
    """The strongest, but not all about one dimension while others wait."""
    seen: Counter[int] = Counter()
    turns = []
    for each in ranked:
        turns.append(max(seen[axis] for axis in each.crossing) // _SHORTLISTED_PER_AXIS)
        seen.update(each.crossing)
    return [ranked[at] for at in sorted(range(len(ranked)), key=turns.__getitem__)[:_SHORTLIST]]


def overlaps_of(coded: Coded, candidates: Sequence[Candidate]) -> Overlaps:
    bits = [cast(literal(1 << at), "BIGINT") for at in range(len(candidates))]
    query = coded.tally(0, weighted_count([within(each.conditions) for each in candidates], bits))
    # Leaving out the rarest patterns costs some power, but biases no test.
    query.order_by(exp.Ordered(this=literal(3), desc=True), literal(2), copy=False)
    _, patterns, *sums = coded.arrays(query.limit(_MOST_PATTERNS))
    members = patterns.astype(np.int64)[:, None] >> np.arange(len(candidates)) & 1
    has_rows = sums[0] > 0
    held = np.array(sums, dtype=float)[:, has_rows]
    return Overlaps(members[has_rows].astype(float), held, coded.contrast)


def _residual(coded: Coded, chosen: Sequence[Candidate], model: Model) -> exp.Expr:
    """What the chosen segments leave unexplained in a cell."""
    conditions = [exp.true(), *(within(each.conditions) for each in chosen)]
    weights = [double(literal(each)) for each in (model.baseline, *model.effects)]
    level: exp.Expr = exp.paren(weighted_count(conditions, weights), copy=False)
    if model.link is Link.PRODUCT:
        level = exp.Exp(this=level)
    elif model.link is Link.ODDS:
        level = exp.paren(1 / exp.paren(1 + exp.Exp(this=-level), copy=False), copy=False)
    dev, base = (own(coded.sums[coded.contrast.places[name]]) for name in ("dev", "base"))
    return dev - base * level


def _unexplained(
    coded: Coded, candidates: Sequence[Candidate], residual: exp.Expr, alpha: float
) -> list[Candidate]:
    """Those that may still be significant, most likely first."""
    by_table: dict[Crossing, list[Candidate]] = defaultdict(list)
    for each in candidates:
        by_table[each.crossing].append(each)
    found = []
    for crossing, table in crosstabs(coded, list(by_table), {"residual": residual}):
        for each in by_table[crossing]:
            box = (coded.axes[axis].rows_of(codes) for axis, codes in each.conditions.items())
            left = table[0][tuple(box)].sum() / (each.excess or np.inf)
            strength = float(evidence(each.z * left * _BENEFIT_OF_DOUBT, each.tried))
            if left > 0 and strength >= -log(alpha):
                found.append((-np.float32(strength), each.rank, each))
    return [each for *_, each in sorted(found, key=lambda entry: entry[:2])]
