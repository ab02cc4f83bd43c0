"""A job's source, brought up to date and held for one run."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from sqlkpi.api.loading import load
from sqlkpi.engines.base import EngineOptions
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError
from sqlkpi.jobs.config_file import Job
from sqlkpi.jobs.incremental import RememberedFiles
from sqlkpi.sources.base import Source
from sqlkpi.sources.files.finding import find_files
from sqlkpi.sources.files.source import FileSource, places_of
from sqlkpi.sources.opening import open_source
from sqlkpi.sources.options import ReadOptions
from sqlkpi.store.database import writing
from sqlkpi.store.file_cells import FileCells


@dataclass(frozen=True)
class Opened:
    source: Source
    loaded: str | None
    notes: tuple[str, ...]


@contextmanager
def opened(job: Job, options: EngineOptions) -> Iterator[Opened]:
    config, db = job.config, job.db
    loaded, notes = _load(job, options)
    if config.load:
        source = open_source(db, ReadOptions(table=config.load.table), options)
    else:
        source = open_source(job.source, config.reading, options)
    with closing(source.engine) as engine, ExitStack() as held:
        if isinstance(engine, DuckDBEngine) and isinstance(db, Path):
            if source_file := getattr(source, "path", None):
                _require(source_file)
            # Held throughout, so that no reader can slip in between sending and recording it.
            held.enter_context(engine.attached(db, write=True))
        with writing(db, engine) as database:
            pass
        if isinstance(source, FileSource):
            source = RememberedFiles(source.engine, source.places, config.reading)
            held.enter_context(source.reading())
            source.catch_up(FileCells(database, config.first_name), config)
        yield Opened(source, loaded, notes)


def _require(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no database {path}.")


def _load(job: Job, options: EngineOptions) -> tuple[str | None, tuple[str, ...]]:
    if (asked := job.config.load) is None:
        return None, ()
    places = places_of(job.source)
    present, absences = [], []
    for place in places:
        try:
            present += find_files([place])
        except InputError as error:
            absences.append(error)
    # Files are often cleared away once they are loaded. Before the first load, it is a slip.
    if absences and not Path(job.db).exists():
        raise absences[0]
    notes = tuple(f"Nothing was loaded from there: {error}" for error in absences)
    if not present:
        return None, notes
    given = asdict(job.config.reading) | asdict(options) | asked.model_dump()
    loaded = load(present, job.db, append=True, **given)
    return str(loaded), (*notes, *loaded.notes)
