"""Results as tables: for findings, and wherever no view can reach the source."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi.analysis.gain import rank
from sqlkpi.cells.question import Question
from sqlkpi.query.gain import GAIN_COLUMNS, RANKINGS
from sqlkpi.query.listed import as_lists, as_values
from sqlkpi.query.names import as_own, own
from sqlkpi.query.rollup import ESTIMATE
from sqlkpi.query.sums import key_names
from sqlkpi.query.views import OTHER, TREND_COLUMNS, estimate_columns, node_columns
from sqlkpi.results.base import Record, as_cell
from sqlkpi.results.model import Trained
from sqlkpi.results.segments import MEASURES, Segments
from sqlkpi.results.tree import Node
from sqlkpi.results.why import Why
from sqlkpi.spec.column import SQL_TYPES, ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.model import TreeModel
from sqlkpi.spec.segment import segment_label
from sqlkpi.store.models import metrics_rows, rules_rows, with_time
from sqlkpi.store.publish_parts import Part
from sqlkpi.store.publish_views import Subject
from sqlkpi.store.snapshot_privacy import Guard


def stored_results(subject: Subject, guard: Guard) -> list[Part]:
    """What the live views would give now, less what the guard holds back."""
    queries = {}
    if tree := subject.tree:
        queries["tree"] = _tree(tree, guard.nodes(tree), subject.is_whole)
    if gain := subject.gain:
        ranked = rank(gain, choose=False, rank_by=RANKINGS[0], alpha=0.05, top=None)
        types = _doubles(GAIN_COLUMNS) | {"dimension": "TEXT", "n_values": "BIGINT"}
        queries["gain"] = as_values(types, ranked.records())
    if trend := subject.trend:
        queries["trend"] = _trend(guard.nodes(trend), subject.is_whole)
    return [subject.part(suffix, query) for suffix, query in queries.items()]


def segments_table(found: Segments, records: Sequence[Record]) -> Part:
    types = {"rank": "INT", "segment": "TEXT", "where": "TEXT"} | _doubles(MEASURES)
    about = f"The segments in which {found.kpi.text} is best and worst. They may overlap."
    return Part("segments", as_values(types, _ranked(records)), about)


def causes_table(why: Why, records: Sequence[Record]) -> Part:
    texts = ("kind", "segment", "where", "period_before", "period_after")
    beside = ("period_before", "period_after", "before", "after", "unexplained")
    types = {"rank": "INT"} | _doubles([*why.fields, *beside]) | dict.fromkeys(texts, "TEXT")
    summary = {name: why.summary()[name] for name in beside}
    rows = [summary | record for record in _ranked(records)]
    periods = f"from {why.period_before} to {why.period_after}"
    return Part("causes", as_values(types, rows), f"What moved {why.kpi.text} {periods}.")


def model_tables(model: TreeModel, guard: Guard) -> list[Part]:
    """The rules and the scores, but not the model: it lists every value that it saw."""
    trained, kpi = Trained(kpi=model.kpi, model=model), model.kpi.text
    rules, scores = rules_rows(trained, guard.rules(trained)), metrics_rows(trained)
    return [
        Part("rules", rules, f"The leaves of the model of {kpi}."),
        Part("metrics", scores, f"The scores of the model of {kpi}."),
    ]


def dated(parts: Sequence[Part], made_at: dt.datetime) -> list[Part]:
    """Each table says when it was made."""
    return [
        part if part.is_view else replace(part, query=with_time(part.query, made_at))
        for part in parts
    ]


def _tree(question: Question, nodes: Sequence[Node], is_whole: bool) -> exp.Select:
    dimensions, keys = question.dimensions, key_names(len(question.dimensions))
    key_types = {key: _type_of(question, d) for key, d in zip(keys, dimensions, strict=True)}
    types = {"depth": "INT", **key_types, **_doubles(ESTIMATE), "is_other": "BOOLEAN"}
    rows = []
    for node in nodes:
        values = [as_cell(value) for value in node.segment.values()]
        if node.is_other:
            values[-1] = OTHER if key_types[keys[node.depth - 1]] == "TEXT" else None
        values += [None] * (len(keys) - node.depth)
        rows.append([node.depth, *values, *(getattr(node, e) for e in ESTIMATE), node.is_other])
    is_other = own("is_other")
    columns = node_columns(dimensions, list(map(own, keys)), is_whole=is_whole, is_other=is_other)
    listed = as_lists(types, rows).subquery("listed", copy=False)
    return exp.select(*columns, is_other, copy=False).from_(listed, copy=False)


def _trend(nodes: Sequence[Node], is_whole: bool) -> exp.Select:
    records: list[Record] = [
        node._asdict() | dict(node.segment) for node in nodes if node.depth and not node.is_other
    ]
    records.sort(key=lambda record: record["period"] or dt.date.max)
    listed = as_values(_doubles(TREND_COLUMNS) | {"period": "DATE"}, records).subquery("periods")
    estimate = estimate_columns(TREND_COLUMNS[1:], is_whole=is_whole)
    return exp.select(own("period"), *estimate).from_(listed)


def _type_of(question: Question, dimension: Dimension) -> str:
    if dimension.edges is not None or dimension.type is ColumnType.TEXT:
        return "TEXT"
    engine = question.reader.engine
    if engine.dialect != "duckdb":
        return SQL_TYPES[dimension.type]
    # The very type that a view has, as a node's id is made from its values' spelling.
    probe = question.source_rows().select(as_own(dimension.expression, "value"))
    return engine.describe(probe)[0].sql_type


def _ranked(records: Sequence[Record]) -> list[Record]:
    return [
        record | {"rank": at + 1, "segment": segment_label(record["segment"])}
        for at, record in enumerate(records)
    ]


def _doubles(names: Sequence[str]) -> dict[str, str]:
    return dict.fromkeys(names, "DOUBLE")
