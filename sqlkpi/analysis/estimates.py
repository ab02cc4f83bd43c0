"""The KPI and its interval for segments that are not nodes of a ROLLUP."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from sqlkpi.cells.question import Question
from sqlkpi.engines.base import Engine, Row
from sqlkpi.engines.duckdb import local_engine
from sqlkpi.query.conditions import segment_condition
from sqlkpi.query.listed import as_numbers
from sqlkpi.query.names import first_of, literal, own
from sqlkpi.query.rollup import node_steps, node_sums, tree_steps
from sqlkpi.query.steps import Steps
from sqlkpi.results.base import count
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.segment import Segment


class Estimate(NamedTuple):
    n: float = 0
    kpi: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    entropy: float | None = None


def from_sums(
    kind: KpiKind, sums: Sequence[Sequence[float]], engine: Engine | None = None
) -> list[Estimate]:
    """From each segment's `node_sums`, by the same SQL as a tree's nodes. Needs no source."""
    if not sums:
        return []
    columns: dict[str, Sequence[float]] = {"depth": [1] * len(sums)}
    columns["dim_1"] = range(1, len(sums) + 1)
    columns.update(zip(node_sums(kind), zip(*sums, strict=True), strict=True))
    steps = node_steps(Steps().add("nodes", as_numbers(columns)), kind, ["dim_1"])
    with local_engine(engine) as local:
        return _in_order(local.fetch(_listed(steps)), len(sums))


def from_rows(question: Question, segments: Sequence[Segment]) -> list[Estimate]:
    """For segments that share no row, in one query. Exact with a unit, and for any aggregate."""
    if not segments:
        return []
    conditions = [segment_condition(segment, question.dimensions) for segment in segments]
    which = first_of([(condition, literal(at + 1)) for at, condition in enumerate(conditions)])
    asked = replace(question, dimensions=(Dimension("segment", which, ColumnType.INTEGER),))
    steps = tree_steps(asked.rows(keep=False), asked.kpi, asked.dimensions, asked.unit)
    return _in_order(question.reader.engine.fetch(_listed(steps)), len(segments))


def _listed(steps: Steps) -> exp.Select:
    return steps.finish(steps.from_last(*map(own, ("dim_1", *Estimate._fields))))


def _in_order(found: Sequence[Row], length: int) -> list[Estimate]:
    by_position = {at: Estimate(count(n), *rest) for at, n, *rest in found}
    return [by_position.get(at + 1, Estimate()) for at in range(length)]
