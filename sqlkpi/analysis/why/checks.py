"""What in the data, rather than in the visitors, may lie behind a change."""

import math
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from sqlkpi.analysis.why.tallies import Tally, Values
from sqlkpi.results.why import Cause
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.segment import value_label

_LEAST_SHARE = 0.01
_LEAST_ROWS = 10
# In standard errors. High, as every dimension is checked every time.
_SURE = 4.5
_TRACE = 0.1
_LIKE_SHARES = 1.35


class Renaming(NamedTuple):
    dimension: str
    old: object
    new: object


def missing_notes(values: Sequence[Values], whole: Tally, min_n: float) -> Iterator[str]:
    for each in values:
        missing = each.largest.get(None)
        if missing and missing.reaches(min_n) and (jump := missing_jump(missing.n, whole.n)):
            yield f"Missing values of {each.dimension.name} {jump}. Check how it is recorded."


def renamings(values: Sequence[Values], whole: Tally, min_n: float) -> Iterator[Renaming]:
    for each in values:
        if each.dimension.edges is None:
            largest = {key: tally for key, tally in each.largest.items() if tally.reaches(min_n)}
            yield from (Renaming(each.dimension.name, *pair) for pair in _renamed(largest, whole))


def renaming_note(renaming: Renaming) -> str:
    name, old, new = map(value_label, renaming)
    return f"{name} = {old} seems renamed to {new}: one took the other's share of the rows."


def without_renamed(causes: Sequence[Cause], renaming: Renaming) -> list[Cause]:
    """The going of one name and the coming of the other are no causes, if they cancel out."""
    segments = [{renaming.dimension: value} for value in (renaming.old, renaming.new)]
    pair = [cause for cause in causes if cause.kind == "mix" and cause.segment in segments]
    effects = [cause.effect for cause in pair]
    cancels = abs(sum(effects)) < sum(map(abs, effects)) / 4
    return [cause for cause in causes if not (cancels and cause in pair)]


def missing_jump(missing: Sequence[float], rows: Sequence[float]) -> str | None:
    before, after = (part / whole for part, whole in zip(missing, rows, strict=True))
    pooled = sum(missing) / sum(rows)
    error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / rows[0] + 1 / rows[1]))
    least = max(_LEAST_SHARE, _SURE * error, min(before, after, 0.2) / 2)
    if abs(after - before) < least:
        return None
    return f"{'jumped' if after > before else 'fell'} from {before:.1%} to {after:.1%} of the rows"


def _renamed(largest: dict[object, Tally], whole: Tally) -> Iterator[tuple[object, object]]:
    shares = {
        key: [n / size for n, size in zip(tally.n, whole.n, strict=True)]
        for key, tally in largest.items()
        if key is not None
    }

    def is_sizeable(key: object, side: int) -> bool:
        return shares[key][side] >= _LEAST_SHARE and largest[key].n[side] >= _LEAST_ROWS

    came = [k for k, (a, b) in shares.items() if a <= _TRACE * b and is_sizeable(k, 1)]
    for old in shares:
        lost = shares[old][0] - shares[old][1]
        if lost <= 0 or not is_sizeable(old, 0):
            continue
        matches = []
        for new in came:
            gained = shares[new][1] - shares[new][0]
            likeness = SequenceMatcher(None, str(old).casefold(), str(new).casefold()).ratio()
            is_gone = shares[old][1] <= _TRACE * shares[old][0]
            # A renaming partway through the period leaves some of the old value behind.
            has_shrunk = lost > shares[old][0] / 4 and likeness >= 0.8
            slack = math.log(_LIKE_SHARES) + 2 / math.sqrt(largest[new].n[1])
            if (is_gone or has_shrunk) and (gap := abs(math.log(gained / lost))) <= slack:
                matches.append((gap - likeness, came.index(new)))
        if matches:
            yield old, came.pop(min(matches)[1])


def reversal_notes(values: Sequence[Values], whole: Tally, kind: KpiKind) -> Iterator[str]:
    """Simpson's paradox: the whole moves one way, and each of its parts the other."""
    change = _change(whole, kind)
    for each in values if change and kind is not KpiKind.SUM else ():
        compared = [tally for tally in each.largest.values() if all(tally.base)]
        sizeable = [t for t in compared if sum(t.base) >= _LEAST_SHARE * sum(whole.base)]
        is_most = sum(sum(tally.base) for tally in sizeable) >= 0.9 * sum(whole.base)
        if len(sizeable) > 1 and is_most and all(_change(t, kind) * change < 0 for t in sizeable):
            overall, parts = ("rose", "fell") if change > 0 else ("fell", "rose")
            which = "every" if len(sizeable) == each.count else "every sizeable"
            yield (
                f"Simpson's reversal: the KPI {overall} overall although it {parts} in {which} "
                f"{each.dimension.name}. The mix of traffic is the cause."
            )


def _change(tally: Tally, kind: KpiKind) -> float:
    return (tally.kpi(kind, 1) or 0) - (tally.kpi(kind, 0) or 0)
