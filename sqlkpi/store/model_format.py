"""A model as JSON. What one release writes, every later one must read."""

import datetime as dt
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import sqlglot
from sqlglot import exp

from sqlkpi.query.dialects import to_sql
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension, Skipped
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.spec.model import Band, Evaluation, Input, Node, Scores, Split, TreeModel

_TIMES: dict[ColumnType, Callable[[str], object]] = {
    ColumnType.DATE: dt.date.fromisoformat,
    ColumnType.TIMESTAMP: dt.datetime.fromisoformat,
    ColumnType.TIMESTAMPTZ: dt.datetime.fromisoformat,
}


def as_json(model: TreeModel) -> str:
    kpi = model.kpi
    whole = {
        "kpi": {
            "text": kpi.text,
            "kind": kpi.kind.name,
            "outcome": to_sql(kpi.outcome),
            "base": None if kpi.base is None else to_sql(kpi.base),
            "classes": kpi.classes,
        },
        "dimensions": model.dimensions,
        "columns": {name: found.name for name, found in model.columns.items()},
        "inputs": [
            {
                "name": each.dimension.name,
                "expression": to_sql(each.dimension.expression),
                "type": each.dimension.type.name,
                "edges": each.dimension.edges,
                "groups": each.groups,
                "other": each.other,
            }
            for each in model.inputs
        ],
        "nodes": list(map(asdict, model.nodes)),
        "evaluation": asdict(model.evaluation),
        "skipped": list(map(asdict, model.skipped)),
    }
    return json.dumps(whole, default=str, separators=(",", ":"))


def from_json(text: str) -> TreeModel:
    whole = json.loads(text)
    kpi, evaluation = whole["kpi"], whole["evaluation"]
    return TreeModel(
        kpi=Kpi(
            kpi["text"],
            KpiKind[kpi["kind"]],
            _expression(kpi["outcome"]),
            kpi["base"] and _expression(kpi["base"]),
            tuple(kpi["classes"]),
        ),
        dimensions=tuple(whole["dimensions"]),
        columns={name: ColumnType[found] for name, found in whole["columns"].items()},
        inputs=tuple(map(_input, whole["inputs"])),
        nodes=tuple(map(_node, whole["nodes"])),
        evaluation=Evaluation(
            Scores(**evaluation["holdout"]),
            Scores(**evaluation["train"]),
            evaluation["split"],
            evaluation["beats_constant"],
            tuple(Band(**band) for band in evaluation["bands"]),
        ),
        skipped=tuple(Skipped(**each) for each in whole["skipped"]),
    )


def _input(stored: dict[str, Any]) -> Input:
    found = ColumnType[stored["type"]]
    edges = None if stored["edges"] is None else tuple(stored["edges"])
    typed = _TIMES.get(found, lambda label: label)
    groups = tuple(tuple(v if v is None else typed(v) for v in group) for group in stored["groups"])
    dimension = Dimension(stored["name"], _expression(stored["expression"]), found, edges)
    return Input(dimension, groups, stored["other"])


def _node(stored: dict[str, Any]) -> Node:
    value, observed, split = tuple(stored["value"]), tuple(stored["observed"]), stored["split"]
    return Node(stored["n"], value, observed, split and Split(**split), stored["variance"])


def _expression(text: str) -> exp.Expr:
    return sqlglot.parse_one(text, read="duckdb")
