"""Rows scored by a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlkpi.results.base import Record, Result, Table
from sqlkpi.results.model import Rule
from sqlkpi.spec.model import TreeModel


@dataclass(frozen=True)
class Unseen:
    """Rows with a value that the model has not learnt. For a number, that is a missing one."""

    dimension: str
    rows: int
    is_number: bool

    def __str__(self) -> str:
        rows = "1 row has" if self.rows == 1 else f"{self.rows:,} rows have"
        if self.is_number:
            return (
                f"{rows} no {self.dimension}, which was never missing in training. "
                "A gap takes the branch that more training rows took."
            )
        return (
            f"{rows} a value of {self.dimension}, or a gap in it, unseen in training. "
            "It is scored like a value with an average outcome."
        )


@dataclass(frozen=True, kw_only=True)
class Predictions(Result):
    verb = "predict"

    model: TreeModel
    threshold: float
    n: int
    unseen: tuple[Unseen, ...]
    read: Callable[[int | None], Table]
    """The first so many rows, or all. Many rows stay in the engine until they are asked for."""
    leaf_counts: Callable[[], Mapping[int, int]]
    stored: str | None = None
    """The table that holds the rows."""
    rule: Rule | None = None
    """For a single row, the rule that applies."""

    def table(self) -> Table:
        return self.read(None)

    def records(self) -> list[Record]:
        found = self.table()
        return [dict(zip(found.names, row, strict=True)) for row in found.rows]

    def summary(self) -> Record:
        unseen = {each.dimension: each.rows for each in self.unseen}
        about = {"n": self.n, "threshold": self.threshold, "unseen": unseen, "table": self.stored}
        return about | ({"rule": self.rule} if self.rule else {})
