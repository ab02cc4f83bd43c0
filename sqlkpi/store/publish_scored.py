"""The view of the source's current rows with a model's scores."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from sqlglot import exp

from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.scope import Scope
from sqlkpi.engines.base import Engine
from sqlkpi.model.conforming import readings_of
from sqlkpi.query.names import column, table
from sqlkpi.query.scoring import scored_query
from sqlkpi.query.zones import in_utc
from sqlkpi.sources.base import Relation
from sqlkpi.spec.column import ColumnType, free_names
from sqlkpi.spec.model import SCORE_COLUMNS, TreeModel
from sqlkpi.store.publish_parts import Part


class PublishedRows:
    """A <name>_source view as a source. Its database is open, and its columns are typed already."""

    def __init__(self, engine: Engine, view: str) -> None:
        self.engine, self.label, self.identity = engine, view, view
        self.columns = engine.describe(exp.select("*").from_(table(view)))

    def reading(self) -> AbstractContextManager[object]:
        return nullcontext()

    def version(self) -> None:
        return None

    def names(self) -> list[str]:
        return [each.name for each in self.columns]

    def relation(self, names: Sequence[str]) -> Relation:
        query = exp.select(*map(column, self.names())).from_(table(self.label))
        return Relation(query, {each.name: each for each in self.columns})


def scored_view(model: TreeModel, rows: PublishedRows) -> Part:
    with Scope(rows, KeptCells(rows.engine)).asking() as reader:
        readings = readings_of(model, reader)
    zoned = [name for name, found in model.columns.items() if found is ColumnType.TIMESTAMPTZ]
    inputs = []
    for each in model.inputs:
        pinned = replace(each.dimension, expression=in_utc(each.dimension.expression, zoned))
        inputs.append(replace(each, dimension=pinned))
    names, model = rows.names(), replace(model, inputs=tuple(inputs))
    query = scored_query(model, rows.relation(names).query, readings=readings)
    comments = {
        shown: f"The source's column {name}."
        for name, shown in zip(names, free_names(names, SCORE_COLUMNS), strict=True)
    }
    about = f"Each row, scored by the model of {model.kpi.text}."
    return Part("scored", query, about, True, comments)
