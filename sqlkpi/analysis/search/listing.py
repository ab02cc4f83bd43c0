"""From the segments that account for the KPI, to the ones worth reading."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sqlkpi.analysis.search.coding import Coded
from sqlkpi.analysis.search.cutting import sharpened
from sqlkpi.analysis.search.grouping import Measured, grouped
from sqlkpi.analysis.search.scanning import LARGEST_SHARE, Candidate
from sqlkpi.analysis.search.selecting import Selection, overlaps_of
from sqlkpi.stats.arrays import divide
from sqlkpi.stats.contrast import evidence

# How much of a segment's difference from the overall KPI must be left once the others are allowed
# for; and how much, if it is also most of a segment that is listed already.
_LEAST_OWN_PART = 0.2
_LEAST_OWN_PART_WITHIN = 0.5
# Two segments are much the same when they share this much of the rows that are in either.
_SAME_ROWS = 0.5
# Short of 1, for rare values and for ranges whose ends are still coarse.
_WHOLE_TABLE = 0.9


def to_list(
    coded: Coded, selection: Selection, candidates: Sequence[Candidate], min_n: float, alpha: float
) -> list[Measured]:
    if not selection.chosen:
        return []
    contrast, whole = coded.contrast, coded.whole[:, None]
    mirrors = list(_mirrors(coded, selection.chosen, candidates))
    every = [*selection.chosen, *(mirror for mirror, _ in mirrors)]
    sums = coded.sums_of([each.conditions for each in every])
    differences = contrast.level(sums) - contrast.level(whole)
    n, z = contrast.of(sums, "n"), contrast.z(sums, whole)
    own_parts = divide(np.array(selection.effects), differences[: len(selection.chosen)]).tolist()
    for at, (mirror, originals) in enumerate(mirrors, start=len(own_parts)):
        every[at] = replace(mirror, evidence=float(evidence(z[at], mirror.tried)))
        stands_out = z[at] * mirror.z > 0 and every[at].p_value <= alpha
        fits = min_n <= n[at] <= LARGEST_SHARE * coded.n
        own_parts.append(max(own_parts[each] for each in originals) if stands_out and fits else 0)
    shared = overlaps_of(coded, every).shared_rows()
    sizes = shared.diagonal()
    is_alike = divide(shared, sizes + sizes[:, None] - shared) > _SAME_ROWS
    is_alike &= differences * differences[:, None] > 0
    impacts = np.abs(n * differences).astype(np.float32)
    listed: list[int] = []
    for at in sorted(range(len(every)), key=lambda e: (len(every[e].conditions), -impacts[e], e)):
        is_new = own_parts[at] >= _LEAST_OWN_PART and all(
            own_parts[at] >= _LEAST_OWN_PART_WITHIN
            and sizes[at] <= LARGEST_SHARE * sizes[other]
            and every[other].conditions.items() < every[at].conditions.items()
            for other in listed
            if is_alike[at, other]
        )
        if is_new:
            listed.append(at)
    return grouped(coded, [(every[at], sums[:, at]) for at in listed], alpha)


def _mirrors(
    coded: Coded, chosen: Sequence[Candidate], candidates: Sequence[Candidate]
) -> Iterator[tuple[Candidate, list[int]]]:
    """What the chosen segments of a table leave of it, where that is as short to say.

    If women do best then men do worst. That explains nothing more, but it was the question.
    """
    for crossing in dict.fromkeys(each.crossing for each in chosen):
        originals = [at for at, each in enumerate(chosen) if each.crossing == crossing]
        taken = [chosen[at].conditions for at in originals]
        axes = [coded.axes[position] for position in crossing]
        if len(axes) == 1 and axes[0].ordered:
            used = {code for each in taken for code in each[crossing[0]]}
            left = [code for code in range(axes[0].ordered) if code not in used]
            if 0 < len(left) < axes[0].ordered and left[-1] - left[0] + 1 == len(left):
                first, codes = chosen[originals[0]], range(left[0], left[-1] + 1)
                sign = -sum(chosen[at].excess for at in originals)
                yield replace(first, conditions={crossing[0]: codes}, z=sign), originals
            continue
        others = [
            each
            for each in candidates
            if each.crossing == crossing and not any(_is_in(each, chosen[at]) for at in originals)
        ]
        covered = sum(each.n for each in [*others, *(chosen[at] for at in originals)])
        if 0 < len(others) <= len(taken) and covered >= _WHOLE_TABLE * coded.n:
            yield from ((each, originals) for each in sharpened(coded, others, 0))


def _is_in(candidate: Candidate, other: Candidate) -> bool:
    """Whether the middle of one segment is in another of the same table."""
    return all(
        codes[len(codes) // 2] in other.conditions[axis]
        for axis, codes in candidate.conditions.items()
    )
