"""A KPI tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlkpi.query.conditions import WhereWriter
from sqlkpi.query.rollup import ESTIMATE
from sqlkpi.results.base import Record, Result, Table, spread
from sqlkpi.spec.dimension import Dimension, Skipped
from sqlkpi.spec.segment import Segment


class Node(NamedTuple):
    depth: int
    segment: Segment
    """Its last entry is what sets the node apart from its siblings."""
    n: float
    kpi: float | None
    ci_low: float | None
    ci_high: float | None
    share: float | None
    lift: float | None
    entropy: float | None
    sums: Sequence[Any] = ()
    """The `node_sums`, where they add up."""
    is_other: bool = False
    """Whether it stands for siblings that were folded. Its segment lists their values."""


@dataclass(frozen=True, kw_only=True)
class Tree(Result):
    verb = "tree"
    fields = ("depth", "segment", "where", *ESTIMATE)

    dimensions: tuple[Dimension, ...]
    nodes: Sequence[Node]
    """Each node is followed by its descendants."""
    overview: Callable[[], Sequence[Node]]
    """The nodes to draw for people: few enough for a screen, in the same kind of order."""
    unlabelled: float = 0
    skipped: tuple[Skipped, ...] = ()

    def records(self) -> list[Record]:
        where = WhereWriter(self.dimensions)
        return [
            {"depth": node.depth, "segment": node.segment, "where": where(node.segment)}
            | dict(zip(ESTIMATE, node[2:], strict=False))
            | ({"other": True} if node.is_other else {})
            for node in self.nodes
        ]

    def summary(self) -> Record:
        by = [dimension.name for dimension in self.dimensions]
        return {"by": by, "unlabelled": self.unlabelled, "skipped": self.skipped}

    def table(self) -> Table:
        records = [node._asdict() for node in self.nodes]
        return spread(records, ("depth", "segment", *ESTIMATE), [d.name for d in self.dimensions])
