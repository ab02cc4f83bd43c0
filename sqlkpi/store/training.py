"""Stores a model, and brings along what is published under its name."""

from dataclasses import replace as changed

from sqlkpi.errors import UsageError
from sqlkpi.results.model import Trained
from sqlkpi.sources.base import Source
from sqlkpi.store.database import Database
from sqlkpi.store.models import store_model
from sqlkpi.store.publish import refresh_scored, refuse_another_kpi
from sqlkpi.store.publish_target import chosen_db, writing_to


def store_trained(
    source: Source, db: object, name: str, trained: Trained, *, replace: bool
) -> Trained:
    if not name or name.lower().startswith("_sqlkpi"):
        raise UsageError(f"A model cannot be named {name!r}.")
    notes = list(trained.notes)
    with writing_to(source, chosen_db(source, db)) as database:
        put_trained(database, name, trained, notes, replace=replace)
    stored = f"as {name} in {database.label}, with the tables {name}_rules and {name}_metrics"
    return changed(trained, notes=tuple(notes), stored=stored)


def put_trained(
    database: Database, name: str, trained: Trained, notes: list[str], *, replace: bool
) -> None:
    """Call it inside `writing`."""
    if not replace:
        refuse_another_kpi(database, name, trained.kpi.text)
    store_model(database, name, trained)
    refresh_scored(database, name, notes)
