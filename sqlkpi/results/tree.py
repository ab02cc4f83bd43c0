"""A KPI tree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sqlkpi.query.conditions import WhereWriter
from sqlkpi.query.rollup import ESTIMATE, TREE_COLUMNS
from sqlkpi.results.base import Columns, Record, Result, Table, as_cell, as_values, count, spread
from sqlkpi.spec.column import free_names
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


class RollupNodes(Sequence[Node]):
    """Rows of depth, keys, ESTIMATE, sums and unlabelled, made into nodes only if need be."""

    def __init__(self, rows: Columns, dimensions: Sequence[Dimension]) -> None:
        self._rows, self._dimensions = rows, dimensions

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, at: Any) -> Any:
        return self._nodes[at]

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes)

    @cached_property
    def _nodes(self) -> list[Node]:
        n = len(self._dimensions) + 1
        segments: list[dict[str, object]] = [{}] * n
        nodes = []
        for row in self._rows:
            if depth := row[0]:
                split = self._dimensions[depth - 1]
                segments[depth] = {**segments[depth - 1], split.name: split.decode(row[depth])}
            estimate = (count(row[n]), *row[n + 1 : n + len(ESTIMATE)])
            nodes.append(
                Node._make((depth, segments[depth], *estimate, row[n + len(ESTIMATE) : -1], False))
            )
        return nodes

    def table(self) -> Table:
        n = len(self._dimensions) + 1
        columns = list(self._rows.columns[: n + len(ESTIMATE)])
        for at, dimension in enumerate(self._dimensions, 1):
            if dimension.edges is not None:
                keys = as_values(columns[at])
                labels = {key: as_cell(dimension.decode(key)) for key in set(keys)}
                columns[at] = tuple(map(labels.__getitem__, keys))
        if isinstance(columns[n], tuple) or (columns[n] % 1).any():
            columns[n] = tuple(map(count, as_values(columns[n])))
        else:
            columns[n] = columns[n].astype("int64")
        names = free_names([dimension.name for dimension in self._dimensions], TREE_COLUMNS)
        return Table(["depth", *names, *ESTIMATE], Columns(columns))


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
    is_automatic: bool = False
    """Whether each node chose its own dimension, so that `dimensions` are not levels."""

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
        if isinstance(self.nodes, RollupNodes):
            return self.nodes.table()
        records = [node._asdict() for node in self.nodes]
        return spread(records, ("depth", "segment", *ESTIMATE), [d.name for d in self.dimensions])
