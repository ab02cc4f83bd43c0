"""Writes scored rows into a table, in one transaction."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine, is_connection
from sqlkpi.errors import UsageError
from sqlkpi.query.names import as_own, identifier, literal, table
from sqlkpi.sources.base import Source
from sqlkpi.sources.database import DatabaseSource
from sqlkpi.spec.column import free_names
from sqlkpi.store.database import Database, writing
from sqlkpi.store.ledger import Ledger
from sqlkpi.store.models import now
from sqlkpi.store.publish_target import file_behind, file_of, is_same_file

MADE_AT = "made_at"


@dataclass(frozen=True)
class _Written:
    name: str
    source: str
    made_at: dt.datetime


_WRITTEN = Ledger("_sqlkpi_predicted", _Written, "The source of each table of predictions.")


def store_predictions(
    source: Source, scored: exp.Select, db: Any, name: str, *, about: str, replace: bool
) -> None:
    """`scored` reads `source`, and is used up. Call it outside the source's `reading()`."""
    if not name or name.lower().startswith("_sqlkpi_"):
        raise UsageError(f"A table of predictions cannot be named {name!r}.")
    made_at = now()
    with _writing_from(source, with_made_at(scored, made_at), db) as (database, rows):
        claim(database, name, source, made_at, replace=replace)
        database.put(name, rows, about)


def with_made_at(scored: exp.Select, made_at: dt.datetime) -> exp.Select:
    """`scored` itself, with one more column."""
    shown = scored.expressions
    for each, free in zip(shown, free_names(scored.named_selects, [MADE_AT]), strict=True):
        if free != each.alias_or_name:
            each.set("alias", identifier(free))
    return scored.select(as_own(literal(made_at), MADE_AT), copy=False)


def claim(
    database: Database, name: str, source: Source, made_at: dt.datetime, *, replace: bool
) -> None:
    """Records that the table holds predictions for `source`. Call it inside `writing`."""
    record = _Written(name, source.identity, made_at)
    written = {each.name.lower(): each for each in _WRITTEN.read(database)}
    _refuse_overwriting(database, record, written.get(name.lower()), replace)
    _WRITTEN.write(database, list((written | {name.lower(): record}).values()))


def _refuse_overwriting(
    database: Database, new: _Written, earlier: _Written | None, replace: bool
) -> None:
    """A table of the user's is left to `Database.put`, which refuses it."""
    found = database.find(new.name)
    if found is None or not found.is_own:
        return
    if earlier is None or found.is_view:
        raise UsageError(
            f"{found.name} in {database.label} holds something other than predictions. "
            "Choose another name with --into."
        )
    if earlier.source != new.source and not replace:
        raise UsageError(
            f"{found.name} in {database.label} holds predictions for another source "
            f"({earlier.source}). Choose another name with --into, or add --replace."
        )


@contextmanager
def _writing_from(
    source: Source, query: exp.Select, db: Any
) -> Iterator[tuple[Database, exp.Select]]:
    """The database, and the query's rows in a form that it can read."""
    engine = source.engine
    if not isinstance(engine, DuckDBEngine) or not (
        is_connection(db) or isinstance(source, DatabaseSource)
    ):
        with writing(db, engine) as database, source.reading():
            yield database, query
    elif db is engine.connection:
        with writing(db, engine) as database:
            yield database, query
    elif is_connection(db):
        with source.reading():
            frame = engine.frame(query)
        local = DuckDBEngine(connection=db)
        with local.registered("_sqlkpi_scored", frame), writing(db, local) as database:
            yield database, exp.select("*").from_(table("_sqlkpi_scored"))
    elif is_same_file(file_of(source), file_behind(db)):
        with writing(db, engine) as database:
            yield database, query
    else:
        # The query names the source's tables alone, which inside `db` would mean its own.
        with source.reading():
            kept = engine.keep(query)
        try:
            with writing(db, engine) as database:
                yield database, exp.select("*").from_(kept.copy())
        finally:
            engine.release(kept)
