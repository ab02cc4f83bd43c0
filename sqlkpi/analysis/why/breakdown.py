"""The full table of rate and mix effects, for dimensions in a chosen order."""

from collections.abc import Iterator, Sequence

from sqlkpi import limits
from sqlkpi.analysis.why.periods import Comparison
from sqlkpi.analysis.why.splitting import cause_of, split
from sqlkpi.analysis.why.tallies import Tally, key_order, paired, tally_names
from sqlkpi.cells.question import Question
from sqlkpi.errors import LimitError
from sqlkpi.query.conditions import WhereWriter
from sqlkpi.results.why import Cause
from sqlkpi.spec.segment import Segment

Cell = tuple[Sequence[object], Tally]


def break_down(
    question: Question, comparison: Comparison, whole: Tally, top: int | None, min_n: float
) -> tuple[Cause, ...]:
    """Level by level, largest effect first. Values past `top` or under `min_n` share one row."""
    dimensions, kind = question.dimensions, question.kpi.kind
    where = WhereWriter(dimensions)

    def under(parent: Segment, cells: Sequence[Cell]) -> Iterator[Cause]:
        depth = len(parent)
        by_key: dict[object, list[Cell]] = {}
        for cell in cells:
            by_key.setdefault(cell[0][depth], []).append(cell)
        tallies = {key: _added([tally for _, tally in each]) for key, each in by_key.items()}
        ranked = sorted(tallies, key=lambda key: -sum(map(abs, split(tallies[key], whole, kind))))
        shown = dict.fromkeys([key for key in ranked if tallies[key].reaches(min_n)][:top])
        while shown and (rest := [tallies[key] for key in tallies if key not in shown]):
            if _added(rest).reaches(min_n):
                break
            shown.popitem()
        rest_keys = [key for key in tallies if key not in shown]
        parts = [(dimensions[depth].decode(key), by_key[key]) for key in shown]
        if rest_keys:
            values = tuple(map(dimensions[depth].decode, rest_keys))
            parts.append((values, [cell for key in rest_keys for cell in by_key[key]]))
        for value, members in parts:
            segment = {**parent, dimensions[depth].name: value}
            tally = _added([each for _, each in members])
            rate, mix = split(tally, whole, kind)
            yield cause_of("rate", segment, where(segment), rate, tally, whole, kind)
            yield cause_of("mix", segment, where(segment), mix, tally, whole, kind)
            if depth + 1 < len(dimensions):
                yield from under(segment, members)

    rows = under({}, _cells(question, comparison))
    return tuple(sorted(rows, key=lambda row: (len(row.segment), -float(f"{abs(row.effect):.9e}"))))


def _cells(question: Question, comparison: Comparison) -> list[Cell]:
    depth = len(question.dimensions)
    if depth > limits.TREE_LEVELS:
        raise LimitError(f"--breakdown takes at most {limits.TREE_LEVELS} dimensions.")
    query = paired(question, comparison)
    places = [query.named_selects.index(name) for name in tally_names(question)]
    most = limits.TREE_NODES // (2 * depth)
    found = question.reader.engine.fetch(query.limit(most + 1, copy=False))
    if len(found) > most:
        raise LimitError(f"This --breakdown has over {most:,} segments. Name fewer dimensions.")
    found.sort(key=lambda row: list(map(key_order, row[:depth])))
    cells = ((row[:depth], Tally.of([row[at] for at in places])) for row in found)
    return [(keys, tally) for keys, tally in cells if any(tally.n) or any(tally.total)]


def _added(tallies: Sequence[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    sums = ((*each.n, *each.total, *each.base) for each in tallies)
    return Tally.of([sum(column) for column in zip(*sums, strict=True)])
