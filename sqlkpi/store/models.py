"""Models in a database, with their rules and metrics as tables for people to query."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from sqlkpi.errors import UsageError, suggest
from sqlkpi.query.lookups import inline_table
from sqlkpi.query.names import cast, column, literal, named, own, table
from sqlkpi.results.model import Trained
from sqlkpi.spec.model import TreeModel
from sqlkpi.store.database import Database
from sqlkpi.store.model_format import as_json, from_json

_MODELS = "_sqlkpi_models"
_MODEL_COLUMNS = {"name": "TEXT", "kpi": "TEXT", "made_at": "TIMESTAMPNTZ", "model": "TEXT"}


def find_model(database: Database, name: str) -> TreeModel | None:
    stored = read_ledger(database, _MODELS, _MODEL_COLUMNS).get(name.lower())
    return None if stored is None else from_json(str(stored[-1]))


def require_model(database: Database, name: str) -> TreeModel:
    if (model := find_model(database, name)) is not None:
        return model
    names = read_ledger(database, _MODELS, _MODEL_COLUMNS)
    way_out = suggest(name, names) if names else "Store one with train --db."
    raise UsageError(f"{database.label} holds no model named {name!r}. {way_out}")


def store_model(database: Database, name: str, trained: Trained, *, replace: bool) -> None:
    model, made_at = trained.model, now()
    models = read_ledger(database, _MODELS, _MODEL_COLUMNS)
    earlier = find_model(database, name)
    if earlier is not None and not replace and not _is_same_kpi(earlier, model):
        raise UsageError(
            f"The name {name!r} in {database.label} holds a model of {earlier.kpi.text}. "
            "Choose another with --name, or add --replace."
        )
    models[name.lower()] = (name, model.kpi.text, made_at, as_json(model))
    database.put(_MODELS, typed_rows(_MODEL_COLUMNS, models.values()), "Trained models.")

    types = ("INT", "TEXT", "DOUBLE", "DOUBLE", "DOUBLE" if model.is_regression else None)
    columns = dict(zip(trained.fields, (*types, "DOUBLE", "TEXT"), strict=True))
    rules = ([*record.values(), made_at] for record in trained.records())
    query = typed_rows(columns | {"made_at": "TIMESTAMPNTZ"}, rules)
    database.put(f"{name}_rules", query, f"The leaves of the model of {model.kpi.text}.")

    metrics = trained.metrics()
    columns = {
        "part": "TEXT",
        **dict.fromkeys(metrics["train"], "DOUBLE"),
        "made_at": "TIMESTAMPNTZ",
    }
    query = typed_rows(columns, ([part, *of.values(), made_at] for part, of in metrics.items()))
    database.put(f"{name}_metrics", query, f"The scores of the model of {model.kpi.text}.")


def read_ledger(
    database: Database, name: str, columns: Iterable[str]
) -> dict[str, Sequence[object]]:
    """A bookkeeping table by its first column. Some engines cannot UPDATE, so it is put whole."""
    if database.find(name) is None:
        return {}
    rows = database.engine.fetch(exp.select(*map(column, columns)).from_(table(name)))
    return {row[0].lower(): row for row in sorted(rows, key=lambda row: row[0])}


def typed_rows(columns: Mapping[str, str | None], rows: Iterable[Sequence[object]]) -> exp.Select:
    """Rows under the given names and types. A type of None is left to the engine."""
    inner = [f"column_{at}" for at in range(len(columns))]
    # As text, since a float's plain literal is a decimal and a column of them gets rounded.
    cells = ([cast(literal(repr(v)), "DOUBLE") if type(v) is float else v for v in r] for r in rows)
    selected = [
        named(own(held) if sql_type is None else cast(own(held), sql_type), name)
        for held, (name, sql_type) in zip(inner, columns.items(), strict=True)
    ]
    return exp.select(*selected).from_(inline_table("listed", inner, cells), copy=False)


def now() -> dt.datetime:
    """In UTC."""
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


def _is_same_kpi(one: TreeModel, other: TreeModel) -> bool:
    return one.kpi.text.strip().casefold() == other.kpi.text.strip().casefold()
