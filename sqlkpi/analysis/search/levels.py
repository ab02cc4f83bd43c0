"""One query for a level of the automatic tree: each node's sums and gain by each dimension."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from sqlglot import exp

from sqlkpi.analysis.search.axes import Codes, Conditions
from sqlkpi.analysis.search.coding import Coded
from sqlkpi.query.coded import among, as_code, code, level_query, within
from sqlkpi.query.findings import route
from sqlkpi.query.names import as_own, own
from sqlkpi.query.routing import Fork, with_nodes
from sqlkpi.query.rows import one_if
from sqlkpi.spec.segment import last_condition
from sqlkpi.stats.arrays import Floats, Ints

# Lookups are written into the query, one for each code of each split.
_MOST_LOOKUPS = 500_000


@dataclass
class Branch:
    """A node of a tree that is still growing."""

    depth: int
    conditions: dict[int, Codes]
    """The last is what sets it apart from its siblings."""
    sums: Floats
    children: list["Branch"] = field(default_factory=list)
    is_tentative: bool = False
    """Whether it was split only so that the levels below could find something."""

    @property
    def axis(self) -> int:
        """The one that it is split on."""
        return last_condition(self.children[0].conditions)[0]

    def split(self, axis: int, groups: Sequence[Codes], table: Floats) -> None:
        inherited = {other: codes for other, codes in self.conditions.items() if other != axis}
        self.children = [
            Branch(self.depth + 1, {**inherited, axis: codes}, table[:, list(codes)].sum(axis=1))
            for codes in groups
        ]

    def undo_fruitless(self) -> None:
        for child in self.children:
            child.undo_fruitless()
        if self.is_tentative and not any(child.children for child in self.children):
            self.children = []

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Counts:
    """One dimension's part of a level: an entry for each node and code with rows, by node."""

    size: int
    nodes: Ints
    codes: Ints
    sums: Floats
    gains: Floats
    """By node. -inf where the node has but one value."""

    def tables(self, first: int, count: int) -> Floats:
        """The sums by node by code, for a run of nodes."""
        run = slice(*np.searchsorted(self.nodes, [first, first + count]))
        tables = np.zeros((len(self.sums), count, self.size))
        tables[:, self.nodes[run] - first, self.codes[run]] = self.sums[:, run]
        return tables

    def table(self, node: int) -> Floats:
        return self.tables(node, 1)[:, 0]


def count_level(
    coded: Coded,
    root: Branch,
    level: Sequence[Branch],
    axes: Sequence[int],
    leads: Mapping[int, Conditions],
    rank_by: str,
) -> dict[int, Counts]:
    """Each of `leads` is counted like a dimension, with code 1 inside it and 0 outside."""
    flags = [as_own(as_code(one_if(within(lead)), 1), code(at).name) for at, lead in leads.items()]
    routed = _routed(coded, root, level)
    routed.select(*map(code, axes), *flags, *map(own, coded.sums), copy=False)
    bands = {axis: coded.band(axis) for axis in axes} | {at: code(at) for at in leads}
    columns = {name: name for name in coded.sums}
    columns |= {name: coded.sums[at] for name, at in coded.contrast.places.items()}
    question = coded.question
    query = level_query(
        routed, bands, columns, question.kpi, rank_by, question.clustering.inflation
    )
    found = np.array(coded.arrays(query), dtype=float)
    found = found[:, np.argsort(found[1], kind="stable")]
    counts = {}
    for axis in bands:
        entries = found[:, found[0] == axis]
        nodes, codes = entries[1:3].astype(np.intp)
        gains = np.full(len(level), -np.inf)
        gains[nodes] = np.nan_to_num(entries[3])
        gains[np.bincount(nodes, minlength=len(level)) < 2] = -np.inf
        size = 2 if axis in leads else coded.axes[axis].size
        counts[axis] = Counts(size, nodes, codes, entries[4:], gains)
    return counts


def _routed(coded: Coded, root: Branch, level: Sequence[Branch]) -> exp.Select:
    """Selects `node`: the place in `level` of the branch that a cell is in, or NULL."""
    branches, numbers = list(root.walk()), {id(branch): at for at, branch in enumerate(level)}

    def fork(branch: Branch) -> Fork | int | None:
        below = [(last_condition(child.conditions)[1], fork(child)) for child in branch.children]
        targets = {at: to for codes, to in below if to is not None for at in codes}
        if not targets:
            return numbers.get(id(branch))
        return Fork(branch.axis, [targets.get(at) for at in range(coded.axes[branch.axis].size)])

    lookups = sum(coded.axes[branch.axis].size for branch in branches if branch.children)
    if coded.is_large and lookups <= _MOST_LOOKUPS and isinstance(forks := fork(root), Fork):
        return exp.select(own("node")).from_(with_nodes(coded.origin, forks), copy=False)
    node = route(
        [branch.depth for branch in branches],
        lambda at: among(*last_condition(branches[at].conditions)),
        {at: numbers[id(branch)] for at, branch in enumerate(branches) if id(branch) in numbers},
    )
    return coded.select(as_own(node, "node"))
