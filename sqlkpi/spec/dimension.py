"""Something to split the rows by."""

from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.segment import Range


@dataclass(frozen=True)
class Dimension:
    name: str
    expression: exp.Expr
    type: ColumnType
    edges: tuple[float, ...] | None = None
    """Where a number is cut. Queries then group by the range's position, from 0."""

    def decode(self, key: Any) -> object:
        """The segment value for a key that a query grouped by."""
        if self.edges is None or key is None:
            return key
        ends = (None, *self.edges, None)
        return Range(ends[key], ends[key + 1])


@dataclass(frozen=True)
class Skipped:
    column: str
    reason: str
