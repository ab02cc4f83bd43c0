"""The view of the source's current rows with a model's scores."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi.query.names import column, table
from sqlkpi.query.scoring import scored_query
from sqlkpi.query.zones import in_utc
from sqlkpi.spec.column import Column, ColumnType, free_names
from sqlkpi.spec.model import SCORE_COLUMNS, TreeModel
from sqlkpi.store.publish_parts import Part


def scored_view(model: TreeModel, rows: str, columns: Sequence[Column]) -> Part:
    """`rows` names the view to score, which has these columns."""
    names = [each.name for each in columns]
    zoned = [name for name, found in model.columns.items() if found is ColumnType.TIMESTAMPTZ]
    inputs = []
    for each in model.inputs:
        pinned = replace(each.dimension, expression=in_utc(each.dimension.expression, zoned))
        inputs.append(replace(each, dimension=pinned))
    relation = exp.select(*map(column, names)).from_(table(rows))
    query = scored_query(replace(model, inputs=tuple(inputs)), relation)
    comments = {
        shown: f"The source's column {name}."
        for name, shown in zip(names, free_names(names, SCORE_COLUMNS), strict=True)
    }
    return Part(
        "scored", query, f"Each row, scored by the model of {model.kpi.text}.", True, comments
    )
