"""Models in a database, with their rules and metrics as tables for people to query."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.errors import UsageError, suggest
from sqlkpi.query.lookups import inline_table
from sqlkpi.query.names import cast, named, own
from sqlkpi.results.model import Trained
from sqlkpi.spec.model import TreeModel
from sqlkpi.store.database import Database
from sqlkpi.store.ledger import Ledger
from sqlkpi.store.model_format import as_json, from_json


@dataclass(frozen=True)
class _Stored:
    name: str
    kpi: str
    made_at: dt.datetime
    model: str


_MODELS = Ledger("_sqlkpi_models", _Stored, "Trained models, as JSON.")


def find_model(database: Database, name: str) -> TreeModel | None:
    stored = _by_name(database).get(name.lower())
    return None if stored is None else from_json(stored.model)


def require_model(database: Database, name: str) -> TreeModel:
    if (model := find_model(database, name)) is not None:
        return model
    names = _by_name(database)
    way_out = suggest(name, names) if names else "Store one with train --db."
    raise UsageError(f"{database.label} holds no model named {name!r}. {way_out}")


def store_model(database: Database, name: str, trained: Trained) -> None:
    model, made_at = trained.model, now()
    stored = _Stored(name, model.kpi.text, made_at, as_json(model))
    _MODELS.write(database, list((_by_name(database) | {name.lower(): stored}).values()))

    def put(suffix: str, types: Mapping[str, str | None], rows: Iterable[Iterable[object]]) -> None:
        query = typed_rows({**types, "made_at": "TIMESTAMPNTZ"}, ([*row, made_at] for row in rows))
        database.put(f"{name}_{suffix}", query, f"The {suffix} of the model of {model.kpi.text}.")

    types: dict[str, str | None] = dict.fromkeys(trained.fields, "DOUBLE")
    types |= {"leaf": "INT", "where": "TEXT", "prediction": None, "rule": "TEXT"}
    put("rules", types, (record.values() for record in trained.records()))
    metrics = trained.metrics()
    types = {"part": "TEXT", **dict.fromkeys(metrics["train"], "DOUBLE")}
    put("metrics", types, ([part, *scores.values()] for part, scores in metrics.items()))


def typed_rows(columns: Mapping[str, str | None], rows: Iterable[Sequence[object]]) -> exp.Select:
    """Rows under the given names and types. A type of None is left to the engine."""
    inner = [f"column_{at}" for at in range(len(columns))]
    selected = [
        named(own(held) if sql_type is None else cast(own(held), sql_type), name)
        for held, (name, sql_type) in zip(inner, columns.items(), strict=True)
    ]
    return exp.select(*selected).from_(inline_table("listed", inner, rows), copy=False)


def now() -> dt.datetime:
    """In UTC."""
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


def _by_name(database: Database) -> dict[str, _Stored]:
    return {each.name.lower(): each for each in _MODELS.read(database)}
