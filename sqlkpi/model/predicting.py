"""Prepares the query that scores a source, and counts what the model never saw in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from sqlkpi.cells.reader import Reader
from sqlkpi.engines.base import Engine
from sqlkpi.errors import UsageError
from sqlkpi.model.conforming import readings_of
from sqlkpi.query.lookups import label_position
from sqlkpi.query.names import as_own, column, is_missing, literal, own
from sqlkpi.query.parse import split_list
from sqlkpi.query.rows import one_if
from sqlkpi.query.scoring import filtered_in_order, read_dimension, scored_query
from sqlkpi.results.predictions import Unseen
from sqlkpi.spec.column import ColumnType, require_name
from sqlkpi.spec.model import Input, TreeModel


@dataclass(frozen=True)
class Scoring:
    model: TreeModel
    relation: exp.Select
    keep: Sequence[str]
    threshold: float
    readings: Mapping[str, exp.Expr]
    has_order: bool
    """Whether the source's rows have an order to keep. A server's do not."""
    with_dictionary: frozenset[exp.Expr]

    def query(self, *, in_order: bool = True, rows: int = 0) -> exp.Select:
        return scored_query(
            self.model,
            self.relation,
            keep=self.keep,
            threshold=self.threshold,
            readings=self.readings,
            in_order=in_order and self.has_order,
            rows=rows,
            with_dictionary=self.with_dictionary if rows else (),
        )


def scoring_for(
    model: TreeModel, reader: Reader, keep: str | Sequence[str] | None, threshold: float
) -> Scoring:
    if not 0 <= threshold <= 1:
        raise UsageError("--threshold takes a number from 0 to 1.")
    kept = list(reader.names)
    if keep is not None:
        kept = list(dict.fromkeys(require_name(n, kept) for n in split_list(keep, kept)))
    reader.use(optional=[*kept, *(n for n in reader.names if n in model.columns)])
    readings = readings_of(model, reader)
    typed = reader.use()
    rows = replace(reader.source_rows(), origin=typed.query.subquery("source"))
    has_order = reader.engine.dialect == "duckdb"
    if has_order and any(each.find(exp.Query) for each in rows.filters):
        relation = filtered_in_order(rows, list(typed.columns))
    else:
        relation = rows.select(*map(column, typed.columns)) if rows.filters else typed.query
    texts = [each.dimension for each in model.inputs if each.dimension.type is ColumnType.TEXT]
    as_stored = [
        each.expression for each in texts if readings.get(each.expression.name) == each.expression
    ]
    with_dictionary = reader.storage(*as_stored).with_dictionary(as_stored)
    return Scoring(model, relation, kept, threshold, readings, has_order, with_dictionary)


def count_leaves(scored: exp.Select) -> exp.Select:
    rows = as_own(exp.Count(this=exp.Star()), "n")
    return exp.select(own("leaf"), rows).from_(scored.subquery("scored")).group_by(own("leaf"))


def count_unseen(scoring: Scoring, engine: Engine) -> tuple[int, tuple[Unseen, ...]]:
    """All the rows, and for each dimension those with a value that the model has not learnt."""
    model, relation, readings = scoring.model, scoring.relation, scoring.readings
    inputs = list({each.dimension.name: each for each in model.inputs}.values())
    names = [f"input_{at}" for at in range(len(inputs))]
    values = [
        as_own(read_dimension(i.dimension, readings), n) for i, n in zip(inputs, names, strict=True)
    ]
    read = exp.select(as_own(literal(1), "one"), *values).from_(relation.subquery("source"))
    query = exp.select(exp.Count(this=exp.Star())).from_(read.subquery("inputs"), copy=False)
    for each, name in zip(inputs, names, strict=True):
        seen = tuple(label for group in each.groups for label in group)
        is_new = literal(0)
        if not each.is_number:
            has_dictionary = each.dimension.expression in scoring.with_dictionary
            labels = Input(each.dimension, (seen, ()), 1)
            is_new = label_position(query, own(name), labels, name, has_dictionary)
        elif not seen:
            is_new = one_if(is_missing(own(name)))
        query.select(exp.Sum(this=is_new), copy=False)
    n, *counts = engine.fetch(query)[0]
    found = zip(inputs, counts, strict=True)
    return n, tuple(Unseen(i.dimension.name, int(rows), i.is_number) for i, rows in found if rows)
