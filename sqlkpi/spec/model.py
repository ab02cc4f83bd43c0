"""A trained decision tree as plain data: all that scoring needs, and how well it did."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension, Skipped
from sqlkpi.spec.kpi import Kpi, KpiKind

SCORE_COLUMNS = ("probability", "prediction", "leaf")
DEFAULT_THRESHOLD = 0.5
SPLITS = ("rows", "unit", "time")


@dataclass(frozen=True)
class Input:
    """A dimension as the tree sees it: each value has a position, from 0.

    A number's is that of its range among `dimension.edges`. A label's is that of its group.
    """

    dimension: Dimension
    groups: tuple[tuple[object, ...], ...] = ()
    """None among the labels is a missing value. A number that had any has the one group (None,)."""
    other: int = 0
    """The position of every label that is in no group."""

    @property
    def is_number(self) -> bool:
        return self.dimension.edges is not None


@dataclass(frozen=True)
class Split:
    input: int
    cut: int
    """Positions below it go left. Past a number's last range, it parts present from missing."""
    missing_left: bool
    """For a number. A missing label has a position like any other."""
    left: int
    right: int


@dataclass(frozen=True)
class Node:
    n: float
    value: tuple[float, ...]
    """What is predicted: each class's probability, or the mean alone."""
    observed: tuple[float, ...]
    """The same, as counted in the node's own rows."""
    split: Split | None = None
    variance: float | None = None
    """Of a mean's rows."""


@dataclass(frozen=True)
class Scores:
    """None where a score is undefined, or is for the other kind of tree.

    A baseline is what the training rows' overall rate, commonest class or mean would score.
    """

    n: float
    auc: float | None = None
    log_loss: float | None = None
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    baseline_log_loss: float | None = None
    rmse: float | None = None
    baseline_rmse: float | None = None
    r2: float | None = None


@dataclass(frozen=True)
class Band:
    """Held-out rows with similar predictions: a point of a calibration or a lift chart."""

    n: float
    predicted: float
    observed: float
    lift: float | None
    """`observed`, over that of all held-out rows."""
    share: float
    """Of the held-out rows, in this band and the ones before it."""
    captured: float | None
    """Of the held-out positives (or total), in this band and the ones before it."""


@dataclass(frozen=True)
class Evaluation:
    holdout: Scores
    """Of a tree made the same way without the held-out rows."""
    train: Scores
    """Of this tree, on the rows that it was fitted to."""
    split: str
    """Which rows were held out, in words."""
    beats_constant: bool
    """Whether the held-out loss is below a constant's by more than chance would give."""
    bands: tuple[Band, ...] = ()
    """Up to ten, highest prediction first. None for more than two classes."""


@dataclass(frozen=True)
class TreeModel:
    kpi: Kpi
    dimensions: tuple[str, ...]
    """All that it could choose from."""
    columns: Mapping[str, ColumnType]
    """The source's columns that its rules read, as they were typed in training."""
    inputs: tuple[Input, ...]
    nodes: tuple[Node, ...]
    """Parents before their children. A leaf is known by its place here."""
    evaluation: Evaluation
    skipped: tuple[Skipped, ...] = ()

    @property
    def is_regression(self) -> bool:
        return self.kpi.kind is KpiKind.MEAN

    @property
    def is_binary(self) -> bool:
        return not self.is_regression and len(self.kpi.classes) == 2

    @cached_property
    def leaves(self) -> tuple[int, ...]:
        return tuple(at for at, node in enumerate(self.nodes) if node.split is None)

    def probability(self, node: int) -> float | None:
        """Of the positive class; with more than two, of the likeliest. None for a mean."""
        value = self.nodes[node].value
        return None if self.is_regression else value[1] if self.is_binary else max(value)

    def prediction(self, node: int, threshold: float = DEFAULT_THRESHOLD) -> object:
        value = self.nodes[node].value
        if self.is_regression:
            return value[0]
        return self.kpi.classes[
            value[1] >= threshold if self.is_binary else value.index(max(value))
        ]
