"""`predict`: scored rows, held here if they are few and else left in the engine."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from sqlkpi.api.answer import Answer
from sqlkpi.atomic import replacing
from sqlkpi.cells.scope import Scope
from sqlkpi.engines.base import Engine
from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.errors import listing
from sqlkpi.model.predicting import Scoring, count_leaves, count_unseen, scoring_for
from sqlkpi.query.names import table
from sqlkpi.render.output import check_extension
from sqlkpi.render.streaming import STREAMED, stream
from sqlkpi.results.base import Table
from sqlkpi.results.model import Trained
from sqlkpi.results.predictions import Predictions
from sqlkpi.store.database import reading
from sqlkpi.store.predictions import store_predictions
from sqlkpi.store.publish_target import chosen_db

if TYPE_CHECKING:
    from pandas import DataFrame

Opener = Callable[[], AbstractContextManager[tuple[Engine, exp.Select]]]
"""Gives an engine, and the query that reads the scored rows in it."""

_FEW_ROWS = 20_000
# A table has no order. Keeping the source's is a courtesy, and costs a sort.
_MOST_SORTED = 500_000


@dataclass(frozen=True)
class Request:
    keep: str | Sequence[str] | None
    threshold: float
    db: Any
    into: str
    replace: bool


class Scored(Answer[Predictions]):
    def __init__(self, result: Predictions, scope: Scope, opener: Opener) -> None:
        source = scope.source
        super().__init__(result, source.engine.dialect, getattr(source, "unshareable", None))
        self._opener = opener

    def df(self) -> "DataFrame":
        if self.result.n > _FEW_ROWS:
            with self._opener() as (engine, query):
                if isinstance(engine, DuckDBEngine):
                    return engine.frame(query)
        return super().df()

    def save(self, path: str | os.PathLike[str]) -> None:
        if check_extension(path) not in STREAMED:
            return super().save(path)
        with self._opener() as (engine, query), replacing(path) as draft:
            return stream(engine, query, draft)


def predict(trained: Trained, scope: Scope, request: Request, absent: Sequence[str]) -> Scored:
    """`absent` are the columns that a visitor typed in did not give."""
    notes = [f"Not given, so taken as missing: {listing(absent)}."] if absent else []
    model, source, held = trained.model, scope.source, None
    with scope.asking() as reader:
        scoring = scoring_for(model, reader, request.keep, request.threshold)
        n, unseen = count_unseen(scoring, reader.engine)
        if request.db is None and n <= _FEW_ROWS:
            held = _table(reader.engine, scoring.query())
    opener: Opener = partial(_from_source, scope, scoring, n)
    if request.db is not None:
        db, about = chosen_db(source, request.db), f"Rows scored by the model of {model.kpi.text}."
        query = scoring.query(in_order=n <= _MOST_SORTED, rows=n)
        store_predictions(source, query, db, request.into, about=about, replace=request.replace)
        opener = partial(_from_table, db, request.into)

    def read(limit: int | None) -> Table:
        if held is not None:
            return Table(held.names, held.rows[:limit])
        with opener() as (engine, query):
            return _table(engine, query if limit is None else query.limit(limit))

    def leaf_counts() -> dict[int, int]:
        if held is not None:
            return dict(Counter(row[-1] for row in held.rows))
        with opener() as (engine, query):
            rows = query if request.db is not None else scoring.query(in_order=False, rows=n)
            return dict(engine.fetch(count_leaves(rows)))

    result = Predictions(
        kpi=model.kpi,
        model=model,
        threshold=request.threshold,
        n=n,
        unseen=unseen,
        read=read,
        leaf_counts=leaf_counts,
        stored=None if request.db is None else request.into,
        rule=trained.rule(held.rows[0][-1]) if held is not None and n == 1 else None,
        notes=(
            *notes,
            *reader.notes,
            *(str(each) for each in unseen if each.dimension not in absent),
        ),
        queries=lambda: [scoring.query()],
    )
    return Scored(result, scope, opener)


@contextmanager
def _from_source(scope: Scope, scoring: Scoring, n: int) -> Iterator[tuple[Engine, exp.Select]]:
    with scope.source.reading():
        yield scope.source.engine, scoring.query(rows=n)


@contextmanager
def _from_table(db: Any, name: str) -> Iterator[tuple[Engine, exp.Select]]:
    with (
        closing(DuckDBEngine(connection=db if is_connection(db) else None)) as engine,
        reading(db, engine) as database,
    ):
        yield database.engine, exp.select("*").from_(table(name))


def _table(engine: Engine, query: exp.Select) -> Table:
    return Table([each.name for each in engine.describe(query)], engine.fetch(query))
