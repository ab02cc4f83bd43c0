"""Keeps a table of predictions up to date. Of files, it scores only the new and the changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlglot import exp

from sqlkpi.cells.scope import Scope
from sqlkpi.jobs.config import ModelTable
from sqlkpi.jobs.config_file import Job
from sqlkpi.jobs.incremental import RememberedFiles, batches, fingerprint
from sqlkpi.model.predicting import scoring_for
from sqlkpi.query import names as sql
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.rows import Rows
from sqlkpi.sources.database import DatabaseSource
from sqlkpi.spec.column import free_name
from sqlkpi.spec.model import TreeModel
from sqlkpi.store.database import Database, reading
from sqlkpi.store.ledger import Ledger
from sqlkpi.store.models import now
from sqlkpi.store.predictions import claim, with_made_at

Write = Callable[[Database, list[str]], object]
"""A step of a run's one transaction. It may add to the notes."""


@dataclass(frozen=True)
class _ScoredFile:
    path: str
    version: str
    """A digest of the file's content, its columns' types, the model and the options."""


class Scorer:
    """Making one reads what it needs; `write` is left for the transaction."""

    def __init__(
        self, job: Job, name: str, scope: Scope, model: TreeModel, asked: ModelTable
    ) -> None:
        self._job, self._source, self._name = job, scope.source, f"{name}_predictions"
        self._about = f"Rows scored by the model of {model.kpi.text}."
        self._ledger = Ledger(f"_sqlkpi_scored_{name}", _ScoredFile, "Files that are scored.")
        self._made_at = now()
        self._scored: set[_ScoredFile] = set()
        self.files_to_score: int | None = None
        with scope.asking() as reader:
            self._scoring = scoring_for(model, reader, asked.keep, asked.threshold)
            self._filters, relation = reader.filters, reader.use()
            self._names = list(relation.columns)
            self._rows = with_made_at(self._scoring.query(in_order=False), self._made_at)
            if isinstance(self._source, DatabaseSource) and self._source.path != job.db:
                # The query names the source's tables alone, which inside `db` would mean its own.
                self._rows = exp.select("*").from_(self._source.engine.keep(self._rows))
        if isinstance(self._source, RememberedFiles):
            self._file_column = free_name("source_file", reader.names)
            nowhere = exp.select(*relation.query.selects).where(*self._filters)
            shape = replace(self._scoring, relation=nowhere).query(in_order=False)
            self._plan(self._source, fingerprint(to_sql(shape), relation.columns))

    def write(self, database: Database, notes: list[str]) -> None:
        # A table that runs have kept is theirs to renew, wherever the files have moved to.
        may_replace = self._job.config.replace or bool(self._scored)
        claim(database, self._name, self._source, self._made_at, replace=may_replace)
        if isinstance(self._source, RememberedFiles):
            self._write_files(database, self._source)
        elif isinstance(self._source, DatabaseSource):
            database.put(self._name, self._rows, self._about)
        else:
            with self._source.reading():
                database.put(self._name, self._rows, self._about)

    def _plan(self, source: RememberedFiles, recipe: str) -> None:
        self._wanted = [
            _ScoredFile(file.path, fingerprint(file.digest, file.look, file.reading, recipe))
            for file in source.files.values()
        ]
        with reading(self._job.db, source.engine) as database:
            # `predict` may have put a table of its own there since.
            if database.find(self._name) and self._file_column in _columns(database, self._name):
                self._scored = set(self._ledger.read(database))
        self._new = [Path(each.path) for each in self._wanted if each not in self._scored]
        self.files_to_score = len(self._new)

    def _write_files(self, database: Database, source: RememberedFiles) -> None:
        table, is_afresh = sql.table(self._name), self._scored.isdisjoint(self._wanted)
        outdated = [sql.literal(each.path) for each in self._scored.difference(self._wanted)]
        if outdated and not is_afresh:
            database.engine.execute(
                exp.delete(table, sql.column(self._file_column).isin(*outdated))
            )
        for at, paths in enumerate(batches(self._new)):
            if is_afresh and not at:
                database.put(self._name, self._scores_of(source, paths), self._about)
            else:
                database.engine.execute(exp.insert(self._scores_of(source, paths), table))
        if is_afresh or outdated:
            self._ledger.write(database, self._wanted)
        else:
            self._ledger.add(database, [each for each in self._wanted if each not in self._scored])

    def _scores_of(self, source: RememberedFiles, paths: Sequence[Path]) -> exp.Select:
        names, file = self._names, self._file_column
        files = [
            source.typed_rows(path, names).select(sql.named(sql.literal(str(path)), file))
            for path in paths
        ]
        rows = Rows(sql.stacked(files).subquery("files", copy=False), self._filters)
        relation = rows.select(*map(sql.column, [*names, file]))
        scoring = replace(self._scoring, relation=relation, keep=[*self._scoring.keep, file])
        return with_made_at(scoring.query(in_order=False), self._made_at)


def _columns(database: Database, name: str) -> list[str]:
    return [each.name for each in database.engine.describe(exp.select("*").from_(sql.table(name)))]
