"""The nodes that a report's reader can open, splitting each by any dimension."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlkpi.results.base import Record, Result
from sqlkpi.spec.segment import Segment

ROOT = 0


class Figures(NamedTuple):
    n: float
    kpi: float | None
    ci_low: float | None
    ci_high: float | None
    entropy: float | None = None


class Split(NamedTuple):
    """One node's children by one dimension. Nodes are positions in `Explorer.nodes`."""

    dimension: int
    values: Sequence[object]
    children: Sequence[int]
    has_rest: bool
    """Whether some of the node's rows are in none of the children."""
    other: int | None
    """The node of those rows, unless even together they are too few to show."""
    is_suggested: bool = False


@dataclass(frozen=True, kw_only=True)
class Explorer(Result):
    verb = "explorer"
    fields = ("segment", "n", "kpi", "ci_low", "ci_high")

    dimensions: tuple[str, ...]
    nodes: Sequence[Figures]
    """A segment is one node, in whatever order its dimensions were opened."""
    splits: Mapping[int, Sequence[Split]]
    """By node, the best first."""
    bounded: frozenset[int]
    """Nodes that lack a split only because the report has to stay small."""
    min_n: float

    def segments(self) -> Iterator[tuple[Segment, int]]:
        """Each node but the "other" ones, parents first."""
        found: list[tuple[Segment, int]] = [({}, ROOT)]
        seen = {ROOT}
        for segment, node in found:
            yield segment, node
            for split in self.splits.get(node, ()):
                name = self.dimensions[split.dimension]
                for value, child in zip(split.values, split.children, strict=True):
                    if child not in seen:
                        seen.add(child)
                        found.append(({**segment, name: value}, child))

    def records(self) -> list[Record]:
        return [
            dict(zip(self.fields, (segment, *self.nodes[node]), strict=False))
            for segment, node in self.segments()
        ]

    def summary(self) -> Record:
        return {"by": self.dimensions, "min_n": self.min_n}
