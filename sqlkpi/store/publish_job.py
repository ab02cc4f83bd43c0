"""One `publish`: everything is worked out first, and then written in one short transaction."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlkpi.cells.dimensions import By
from sqlkpi.cells.scope import Scope
from sqlkpi.engines.servers import is_server
from sqlkpi.errors import InputError, UsageError, require_number
from sqlkpi.query.rows import ONE
from sqlkpi.results.published import Published, PublishedObject
from sqlkpi.results.segments import Segments
from sqlkpi.results.why import Why
from sqlkpi.sources.base import Source
from sqlkpi.spec.calendar import Calendar
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.store import publish as stored
from sqlkpi.store.database import Database
from sqlkpi.store.macros import drop_macros, put_macros
from sqlkpi.store.models import now
from sqlkpi.store.publish_parts import Part, statements
from sqlkpi.store.publish_tables import (
    causes_table,
    dated,
    model_tables,
    segments_table,
    stored_results,
)
from sqlkpi.store.publish_target import (
    can_view,
    chosen_db,
    file_behind,
    file_of,
    is_same_file,
    stored_model,
    writing_to,
)
from sqlkpi.store.publish_views import live_views, resolve
from sqlkpi.store.snapshot import new_snapshot
from sqlkpi.store.snapshot_privacy import Guard

T = TypeVar("T")

SNAPSHOT_MIN_N = 10


@dataclass(frozen=True, kw_only=True)
class Request:
    by: By | None = None
    bins: int | None = None
    calendar: Calendar = field(default_factory=Calendar)
    db: object = None
    name: str = "kpi"
    replace: bool = False
    snapshot: str | os.PathLike[str] | None = None
    min_n: float | None = None
    dry_run: bool = False
    find_segments: Callable[[], Segments] | None = None
    find_causes: Callable[[], Why] | None = None
    defer: Callable[[Callable[[Database, list[str]], object]], None] | None = None
    """Is handed the writing into `db`, to do it in a transaction of its own with other work."""


@dataclass(frozen=True)
class _Findings:
    segments: Segments | None
    why: Why | None

    def tables(self, guard: Guard) -> list[Part]:
        parts = []
        if found := self.segments:
            parts.append(segments_table(found, guard.findings(found.records(), found.dimensions)))
        if why := self.why:
            parts.append(causes_table(why, guard.findings(why.records())))
        return parts


def publish(scope: Scope, request: Request) -> Published:
    source, name, notes = scope.source, request.name, list[str]()
    if request.dry_run:
        return _rehearse(scope, request)
    db, snapshot = _targets(source, request)
    findings = _Findings(
        _attempt(request.find_segments, f"{name}_segments", notes),
        _attempt(request.find_causes, f"{name}_causes", notes),
    )
    model = stored_model(source, chosen_db(source, request.db), name) if snapshot else None
    made_at = now()
    for_db, for_snapshot = list[Part](), list[Part]()
    with scope.asking() as reader:
        subject = resolve(reader, scope.kpi_text(), request.by, request.bins, request.calendar)
        kpi = subject.whole.kpi
        if db is not None:
            everything = Guard(subject.whole, 0)
            if can_view(source, db, reader.use()):
                for_db = live_views(subject)
            elif is_server(db):
                raise UsageError(
                    f"A view on that server could not read {source.label}. "
                    "Give --db the database that holds the rows, or a DuckDB file."
                )
            else:
                reader.note(
                    f"A view there could not read {source.label}, so the results are stored as "
                    "tables, and no rows are scored. For live views, load the rows into it."
                )
                for_db = stored_results(subject, everything)
            for_db += findings.tables(everything)
        if snapshot is not None:
            guard = Guard(subject.whole, SNAPSHOT_MIN_N if request.min_n is None else request.min_n)
            for_snapshot = [*stored_results(subject, guard), *findings.tables(guard)]
            if model is not None and stored.is_same_kpi(model.kpi.text, kpi.text):
                for_snapshot += model_tables(model, guard)
        notes[:0] = reader.notes
    publication = stored.Publication(name, kpi.text, made_at)
    for_db, for_snapshot = dated(for_db, made_at), dated(for_snapshot, made_at)
    # One inside the other, so that a refusal of either leaves both as they were.
    with (
        new_snapshot(snapshot, publication, for_snapshot, replace=request.replace)
        if snapshot
        else nullcontext(list[PublishedObject]())
    ) as objects:
        write = partial(_write, publication, for_db, request.replace)
        if request.defer:
            request.defer(write)
        elif db is not None:
            with writing_to(source, db) as database:
                objects[:0] = write(database, notes)
    return Published(kpi=kpi, objects=tuple(objects), notes=tuple(notes))


def unpublish(source: Source, db: object, name: str) -> Published:
    if (db := chosen_db(source, db)) is None:
        raise UsageError("Say which database to remove the views from with --db.")
    if isinstance(db, Path) and not db.exists():
        raise InputError(f"There is no database {db}.")
    with writing_to(source, db) as database:
        publication = stored.find_publication(database, name)
        removed = stored.unpublish(database, name)
        if not stored.publications(database):
            removed += drop_macros(database)
    kpi = Kpi(publication.kpi if publication else "", KpiKind.AGGREGATE, ONE)
    return Published(kpi=kpi, objects=tuple(removed), action="Removed from")


def _targets(source: Source, request: Request) -> tuple[object, Path | None]:
    require_number("--min-n", request.min_n, 0, whole=False)
    if not request.name.strip():
        raise UsageError("--name takes the prefix of what is stored, such as kpi.")
    db = chosen_db(source, request.db)
    if request.snapshot is None:
        if db is None:
            raise UsageError("Say where to publish with --db FILE, or with --snapshot FILE.")
        if request.min_n is not None:
            raise UsageError("--min-n is for --snapshot. A live view shows every node.")
        return db, None
    snapshot = Path(request.snapshot).expanduser()
    for what, path in (("the source", file_of(source)), ("--db", file_behind(db))):
        if is_same_file(snapshot, path):
            raise UsageError(f"--snapshot {snapshot} is {what}. Give it a file of its own.")
    return None if request.db is None else db, snapshot


def _attempt(find: Callable[[], T] | None, table: str, notes: list[str]) -> T | None:
    """A call that is wrong in itself fails again when the views are built, and is refused there."""
    try:
        return find() if find else None
    except UsageError as error:
        notes.append(f"{table} is left out: {error.cause}")
        return None


def _write(
    publication: stored.Publication,
    parts: Sequence[Part],
    replace: bool,
    database: Database,
    notes: list[str],
) -> list[PublishedObject]:
    objects = stored.publish_parts(database, publication, parts, replace=replace)
    if scored := stored.refresh_scored(database, publication.name, notes):
        objects.append(stored.described(database, publication.name, scored))
    return objects + put_macros(database, notes)


def _rehearse(scope: Scope, request: Request) -> Published:
    with scope.asking() as reader:
        subject = resolve(reader, scope.kpi_text(), request.by, request.bins, request.calendar)
        views, name = live_views(subject), request.name
    return Published(
        kpi=subject.whole.kpi,
        objects=tuple(PublishedObject(f"{name}_{v.suffix}", "view", "", v.about) for v in views),
        action="Would publish",
        notes=tuple(reader.notes),
        queries=lambda: [each for view in views for each in statements(name, view)],
    )
