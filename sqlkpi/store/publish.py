"""Puts a KPI's views and tables into a database, and takes them out again."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from sqlkpi.errors import Error, UsageError, suggest
from sqlkpi.results.published import PublishedObject
from sqlkpi.store.database import Database
from sqlkpi.store.ledger import Ledger
from sqlkpi.store.models import find_model
from sqlkpi.store.publish_parts import Part, put_part
from sqlkpi.store.publish_scored import PublishedRows, scored_view

# `scored` reads `source`, and PostgreSQL will not drop a view that another reads.
SUFFIXES = ("scored", "source", "tree", "gain", "trend", "segments", "causes")


@dataclass(frozen=True)
class Publication:
    name: str
    kpi: str
    made_at: dt.datetime


_PUBLISHED = Ledger("_sqlkpi_published", Publication, "The KPI that each name holds.")


def is_same_kpi(one: str, other: str) -> bool:
    """But for spacing, and the letter case and quoting of names."""
    return _tokens(one) == _tokens(other)


def publications(database: Database) -> list[Publication]:
    return _PUBLISHED.read(database)


def find_publication(database: Database, name: str) -> Publication | None:
    return next((each for each in publications(database) if _is_named(each, name)), None)


def publish_parts(
    database: Database,
    publication: Publication,
    parts: Sequence[Part],
    *,
    replace: bool,
    suffixes: Sequence[str] = SUFFIXES,
) -> list[PublishedObject]:
    """The parts take the place of all that the name held. Call it inside `writing`."""
    name = publication.name
    if not replace:
        refuse_another_kpi(database, name, publication.kpi)
    _refuse_reading_itself(name, parts)
    # The rest are replaced where they stand, which on a server keeps the grants on them.
    staying = {part.suffix for part in parts} | _scored_if_it_fits(database, name, parts)
    _drop_parts(database, name, [suffix for suffix in suffixes if suffix not in staying])
    for part in parts:
        put_part(database, name, part)
    others = [each for each in publications(database) if not _is_named(each, name)]
    _PUBLISHED.write(database, [*others, publication])
    return [described(database, name, part) for part in parts]


def refuse_another_kpi(database: Database, name: str, kpi: str) -> None:
    earlier, model = find_publication(database, name), find_model(database, name)
    held = earlier.kpi if earlier else model.kpi.text if model else kpi
    if not is_same_kpi(held, kpi):
        raise UsageError(
            f"The name {name!r} in {database.label} holds the KPI {held}. "
            "Keep both with another --name, or add --replace."
        )


def refresh_scored(database: Database, name: str, notes: list[str] | None = None) -> Part | None:
    """Make <name>_scored use the name's model. Call it inside `writing`, after storing either.

    Does nothing until there are both a model and live views. `notes` is told why it cannot.
    """
    publication, model = find_publication(database, name), find_model(database, name)
    rows, earlier = database.find(f"{name}_source"), database.find(f"{name}_scored")
    if publication is None or model is None or rows is None or not rows.is_own:
        return None
    try:
        if earlier and not earlier.is_own:
            raise UsageError("the name is taken by something that sqlkpi did not make.")
        if not is_same_kpi(model.kpi.text, publication.kpi):
            raise UsageError(f"the model is of {model.kpi.text}, not of {publication.kpi}.")
        part = scored_view(model, PublishedRows(database.engine, rows.name))
    except Error as error:
        if notes is not None:
            notes.append(f"{name}_scored is left out: {error}")
        _drop_parts(database, name, ["scored"])
        return None
    # It reads a view of this database, wherever the model's own source is.
    put_part(Database(database.engine, database.label), publication.name, part)
    return part


def unpublish(database: Database, name: str) -> list[PublishedObject]:
    """The model, its rules and stored predictions stay."""
    known = publications(database)
    others = [each for each in known if not _is_named(each, name)]
    removed = _drop_parts(database, name, SUFFIXES)
    if len(others) == len(known) and not removed:
        hint = suggest(name, [each.name for each in known]) if known else ""
        raise UsageError(f"Nothing is published as {name} in {database.label}. {hint}".strip())
    if others:
        _PUBLISHED.write(database, others)
    else:
        database.drop(_PUBLISHED.name)
    return removed


def described(database: Database, name: str, part: Part) -> PublishedObject:
    kind = "view" if part.is_view else "table"
    return PublishedObject(f"{name}_{part.suffix}", kind, database.label, part.about)


def _drop_parts(database: Database, name: str, suffixes: Sequence[str]) -> list[PublishedObject]:
    removed = []
    for suffix in suffixes:
        if (found := database.find(f"{name}_{suffix}")) and found.is_own:
            database.drop(found.name)
            kind, about = "view" if found.is_view else "table", found.comment.rpartition(" ")[0]
            removed.append(PublishedObject(found.name, kind, database.label, about))
    return removed


def _scored_if_it_fits(database: Database, name: str, parts: Sequence[Part]) -> set[str]:
    """PostgreSQL changes a view's columns only once no other view reads it."""
    rows = next((part.query for part in parts if part.suffix == "source"), None)
    earlier = database.find(f"{name}_source")
    if database.engine.dialect != "postgres" or rows is None or earlier is None:
        return set()
    fits = database.engine.describe(rows) == PublishedRows(database.engine, earlier.name).columns
    return {"scored"} if fits else set()


def _refuse_reading_itself(name: str, parts: Sequence[Part]) -> None:
    own_names = {f"{name}_{suffix}".lower() for suffix in SUFFIXES}
    for read in (each for part in parts for each in part.query.find_all(exp.Table)):
        if read.name.lower() in own_names:
            raise UsageError(
                f"The source reads {read.name}, which publishing as {name} would replace. "
                "Choose another --name."
            )


def _tokens(kpi: str) -> list[str]:
    try:
        found = sqlglot.tokenize(kpi, "duckdb")
    except SqlglotError:
        return [kpi.strip().casefold()]
    return [t.text if t.token_type is TokenType.STRING else t.text.casefold() for t in found]


def _is_named(publication: Publication, name: str) -> bool:
    return publication.name.lower() == name.lower()
