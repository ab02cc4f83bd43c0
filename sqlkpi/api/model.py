"""A trained model, as users hold it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from sqlkpi.api.answer import Answer
from sqlkpi.api.predicting import Request, Scored, predict
from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.scope import Scope
from sqlkpi.engines.base import EngineOptions
from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.errors import UsageError
from sqlkpi.model.predicting import scoring_for
from sqlkpi.model.visitor import visitor_source
from sqlkpi.results.base import Record
from sqlkpi.results.model import Trained
from sqlkpi.spec.model import DEFAULT_THRESHOLD, TreeModel
from sqlkpi.store.database import default_db, reading
from sqlkpi.store.models import require_model

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

_NO_SOURCE = "A stored model does not know its source."


class Model(Answer[Trained]):
    """Its rows are its rules, and its `sql` scores the training source."""

    def __init__(self, trained: Trained, scope: Scope | None, db: Any, name: str) -> None:
        if scope is None:
            super().__init__(trained)
        else:
            source = scope.source
            super().__init__(trained, source.engine.dialect, getattr(source, "unshareable", None))
        self._scope, self._db, self._name = scope, db, name

    @property
    def metrics(self) -> dict[str, Record]:
        return self.result.metrics()

    def predict(
        self,
        source: Any = None,
        *,
        db: Any = None,
        into: str | None = None,
        keep: str | Sequence[str] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        replace: bool = False,
        **options: Any,
    ) -> Scored:
        """Score the training source, anything that `sqlkpi.open` takes, or one visitor as a dict.

        Nothing is stored unless `db` or `into` is given. `options` are those of `sqlkpi.open`.
        """
        absent: list[str] = []
        if isinstance(source, Mapping):
            visitor, absent = visitor_source(self.result.model, source)
            scope = Scope(visitor, KeptCells(visitor.engine))
        else:
            scope = self._scope_of(source, options)
        if db is None and into is not None:
            db = default_db(scope.source) if self._db is None else self._db
            if db is None:
                raise UsageError(f"Say where the table {into} goes, with --db (in Python, db=).")
        into = f"{self._name}_predictions" if into is None else into
        return predict(self.result, scope, Request(keep, threshold, db, into, replace), absent)

    def to_sklearn(self) -> "Pipeline":
        """A fitted Pipeline: a raw DataFrame in, the same probabilities and leaves out."""
        from sqlkpi.model.pipeline import pipeline_of

        return pipeline_of(self.result.model)

    def _scope_of(self, source: Any, options: dict[str, Any]) -> Scope:
        from sqlkpi.api.dataset import Dataset, open

        if source is not None and not isinstance(source, Dataset):
            return open(source, **options).scope
        if options:
            raise UsageError(f"{min(options)}= says how to open a new source, and none is given.")
        if (scope := self._scope if source is None else source.scope) is None:
            raise UsageError(f"{_NO_SOURCE} Give it the rows to score.")
        return scope


def load_model(db: Any, name: str = "kpi", *, wait: float | None = None) -> Model:
    """The model that `train` stored in `db`. `predict(rows).sql` is its SQL over those rows."""
    options = EngineOptions() if wait is None else EngineOptions(wait=wait)
    with (
        closing(DuckDBEngine(options, db if is_connection(db) else None)) as engine,
        reading(db, engine) as database,
    ):
        model = require_model(database, name)

    def queries() -> list[exp.Expr]:
        raise UsageError(f"{_NO_SOURCE} Name the rows, as in predict(db, table=...).sql.")

    return Model(Trained(kpi=model.kpi, model=model, queries=queries), None, db, name)


def training_queries(model: TreeModel, scope: Scope) -> Callable[[], list[exp.Expr]]:
    def queries() -> list[exp.Expr]:
        with scope.asking() as reader:
            return [scoring_for(model, reader, None, DEFAULT_THRESHOLD).query()]

    return queries
