"""A stored model as a fitted scikit-learn Pipeline, rebuilt from its data and never unpickled."""

from contextlib import closing
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED, Tree
from sqlglot import exp

from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.scope import Scope
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.model.conforming import readings_of
from sqlkpi.query.names import as_own
from sqlkpi.query.scoring import read_dimension
from sqlkpi.sources.frame import FrameSource
from sqlkpi.spec.model import Input, TreeModel


class Positions(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A raw DataFrame to the position of each value among the model's ranges or groups."""

    def __init__(self, model: TreeModel) -> None:
        self.model = model

    def fit(self, frame: pd.DataFrame, outcome: object = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return np.array([each.dimension.name for each in self.model.inputs] or ["none"], object)

    def transform(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        if not self.model.inputs or not len(frame):
            return np.zeros((len(frame), len(self.get_feature_names_out())))
        return np.column_stack(list(map(_positions, self.model.inputs, self._values(frame))))

    def _values(self, frame: pd.DataFrame) -> list[tuple[Any, ...]]:
        """Through DuckDB, since a dimension may be any SQL expression."""
        with (
            closing(DuckDBEngine()) as engine,
            Scope(FrameSource(engine, frame), KeptCells(engine)).asking() as reader,
        ):
            readings = readings_of(self.model, reader)
            values = [
                as_own(read_dimension(each.dimension, readings), f"input_{at}")
                for at, each in enumerate(self.model.inputs)
            ]
            query = exp.select(*values).from_(reader.use().query.subquery("source"))
            return list(zip(*engine.fetch(query), strict=True))


def pipeline_of(model: TreeModel) -> Pipeline:
    width, outputs = max(len(model.inputs), 1), len(model.nodes[0].value)
    learner = DecisionTreeRegressor()
    if not model.is_regression:
        learner = DecisionTreeClassifier(criterion="entropy")
        learner.classes_, learner.n_classes_ = np.array(model.kpi.classes), outputs
    learner.n_features_in_ = learner.max_features_ = width
    learner.n_outputs_ = 1
    learner.tree_ = Tree(width, np.array([outputs], dtype=np.intp), 1)
    learner.tree_.__setstate__(_tree_state(model))
    return Pipeline([("positions", Positions(model)), ("tree", learner)])


def _positions(each: Input, values: tuple[Any, ...]) -> NDArray[np.float64]:
    if (edges := each.dimension.edges) is None:
        known = {label: at for at, group in enumerate(each.groups) for label in group}
        return np.array([known.get(value, each.other) for value in values], dtype=float)
    numbers = np.array(values, dtype=float)
    return np.where(np.isnan(numbers), np.nan, np.searchsorted(edges, numbers, side="right"))


def _tree_state(model: TreeModel) -> dict[str, Any]:
    nodes, depths = np.zeros(len(model.nodes), NODE_DTYPE), [0] * len(model.nodes)
    nodes["left_child"] = nodes["right_child"] = TREE_LEAF
    nodes["feature"] = nodes["threshold"] = TREE_UNDEFINED
    nodes["weighted_n_node_samples"] = sizes = np.array([node.n for node in model.nodes])
    nodes["n_node_samples"] = np.ceil(sizes)
    nodes["impurity"] = _impurities(model)
    for at, node in enumerate(model.nodes):
        if (split := node.split) is not None:
            nodes["left_child"][at], nodes["right_child"][at] = split.left, split.right
            nodes["feature"][at], nodes["threshold"][at] = split.input, split.cut - 0.5
            nodes["missing_go_to_left"][at] = split.missing_left
            depths[split.left] = depths[split.right] = depths[at] + 1
    values = np.array([[node.value] for node in model.nodes])
    return {"max_depth": max(depths), "node_count": len(nodes), "nodes": nodes, "values": values}


def _impurities(model: TreeModel) -> NDArray[np.float64]:
    observed = np.array([node.observed for node in model.nodes])
    if not model.is_regression:
        return np.asarray(-(observed * np.log2(np.where(observed > 0, observed, 1))).sum(1))
    return np.array([node.variance for node in model.nodes])
