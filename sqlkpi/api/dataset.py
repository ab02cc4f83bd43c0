"""An opened source: the object that Python users ask questions of."""

from dataclasses import fields, replace
from typing import Any, Self

from sqlkpi.api.answer import Answer
from sqlkpi.api.drilling import Drilling
from sqlkpi.api.explaining import Explaining
from sqlkpi.api.publishing import Publishing
from sqlkpi.api.reporting import Reporting
from sqlkpi.api.searching import Searching
from sqlkpi.api.training import Training
from sqlkpi.cells.kept import KeptCells
from sqlkpi.cells.scope import Scope
from sqlkpi.engines.base import EngineOptions
from sqlkpi.errors import UsageError, require_number, suggest
from sqlkpi.query.names import column, literal
from sqlkpi.results.base import Table
from sqlkpi.results.records import Records
from sqlkpi.sources.opening import open_source
from sqlkpi.sources.options import ReadOptions
from sqlkpi.spec.kpi import Kpi, KpiKind


class Dataset(Drilling, Searching, Explaining, Training, Publishing, Reporting):
    def where(self, condition: str) -> Self:
        """The same source, with only the rows for which the SQL condition holds."""
        _require_text(where=condition)
        return type(self)(replace(self.scope, filters=(*self.scope.filters, condition)))

    def rows(self, limit: int | None = 20) -> Answer[Records]:
        """The source's own rows. To see those under a node, filter by its `where` first."""
        require_number("--limit", limit, 0)
        with self.scope.asking() as reader:
            query = reader.use(optional=reader.names).query.subquery("source")
            rows = replace(reader.source_rows(), origin=query)
            selected = rows.select(*map(column, reader.names))
            if limit is not None:
                selected.limit(limit, copy=False)
            return self._answer(
                Records(
                    kpi=Kpi(self.scope.kpi or "count(*)", KpiKind.SUM, literal(1)),
                    found=Table(reader.names, reader.engine.fetch(selected)),
                    notes=tuple(reader.notes),
                    queries=lambda: [selected],
                )
            )

    def close(self) -> None:
        """Free the memory and connections that sqlkpi holds. The user's own stay open."""
        self.scope.source.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sqlkpi.Dataset {self.scope.source.label}, kpi={self.scope.kpi!r}>"


def open(
    source: Any,
    kpi: str | None = None,
    *,
    time: str | None = None,
    where: str | None = None,
    weight: str | None = None,
    unit: str | None = None,
    **options: Any,
) -> Dataset:
    """Files, a database, a DataFrame, an Arrow table or a connection, ready for questions.

    `options` say how to read it (`table`, `query`, `encoding`, ...) and what the engine may use
    (`memory_limit`, `threads`, `wait`). They have the names of the command-line options.
    """
    named = {"kpi": kpi, "time": time, "where": where, "weight": weight, "unit": unit}
    _require_text(**{name: given for name, given in named.items() if given is not None})
    opened = open_source(source, *split_options(options))
    filters = () if where is None else (where,)
    return Dataset(Scope(opened, KeptCells(opened.engine), kpi, time, filters, weight, unit))


def split_options(options: dict[str, Any]) -> tuple[ReadOptions, EngineOptions]:
    reading, engine = (
        {each.name for each in fields(kind)} for kind in (ReadOptions, EngineOptions)
    )
    for name in options.keys() - reading - engine:
        raise UsageError(f"There is no option {name!r}. {suggest(name, sorted(reading | engine))}")
    given = {name: value for name, value in options.items() if value is not None}
    return (
        ReadOptions(**{name: given[name] for name in reading & given.keys()}),
        EngineOptions(**{name: given[name] for name in engine & given.keys()}),
    )


def _require_text(**options: object) -> None:
    for name, given in options.items():
        if not isinstance(given, str):
            raise UsageError(
                f"{name} takes a column's name or SQL, as text, and not a {type(given).__name__}."
            )
