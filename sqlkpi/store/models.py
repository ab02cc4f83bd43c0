"""Models in a database, with their rules and metrics as tables for people to query."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.errors import UsageError, suggest
from sqlkpi.query.listed import as_values
from sqlkpi.query.names import as_own, literal
from sqlkpi.results.base import Record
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
    tables = {"rules": rules_rows(trained, trained.records()), "metrics": metrics_rows(trained)}
    for suffix, rows in tables.items():
        about = f"The {suffix} of the model of {model.kpi.text}."
        database.put(f"{name}_{suffix}", with_time(rows, made_at), about)


def rules_rows(trained: Trained, rules: Iterable[Record]) -> exp.Select:
    types: dict[str, str | None] = dict.fromkeys(trained.fields, "DOUBLE")
    types |= {"leaf": "INT", "where": "TEXT", "rule": "TEXT"}
    return as_values(types if trained.model.is_regression else types | {"prediction": None}, rules)


def metrics_rows(trained: Trained) -> exp.Select:
    metrics = trained.metrics()
    types = {"part": "TEXT", **dict.fromkeys(metrics["train"], "DOUBLE")}
    return as_values(types, ({"part": part, **scores} for part, scores in metrics.items()))


def with_time(rows: exp.Select, made_at: dt.datetime) -> exp.Select:
    return rows.select(as_own(literal(made_at), "made_at"))


def now() -> dt.datetime:
    """In UTC."""
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


def _by_name(database: Database) -> dict[str, _Stored]:
    return {each.name.lower(): each for each in _MODELS.read(database)}
