"""Trains a KPI's model when that is due."""

from dataclasses import dataclass, replace

from sqlkpi.api.dataset import Dataset
from sqlkpi.jobs.config import Config, ModelTable
from sqlkpi.jobs.config_file import Job
from sqlkpi.jobs.incremental import fingerprint
from sqlkpi.jobs.past import Moment, Past
from sqlkpi.jobs.scoring import Scorer, Write
from sqlkpi.results.model import Trained
from sqlkpi.spec.calendar import Calendar
from sqlkpi.store.database import Database
from sqlkpi.store.history import RunRecord
from sqlkpi.store.training import put_trained


@dataclass(frozen=True)
class Modelled:
    trained: Trained | None = None
    settings: str | None = None
    """A digest of what it was trained with, if this run trained it."""
    files_scored: int | None = None
    writes: tuple[Write, ...] = ()


def modelled(
    job: Job, name: str, whole: Dataset, seen: Dataset, moment: Moment, past: Past
) -> Modelled:
    """It learns from `seen` and scores `whole`. A run into the past must not use a later model."""
    config, measure = job.config, job.config.measures[name]
    if (asked := config.model_of(name)) is None or moment.is_past:
        return Modelled()
    settings, stored = fingerprint(measure.model_dump(), config.time), past.models[name]
    if stored and _is_current(past.last_training(name), settings, asked, config, moment):
        trained = Trained(kpi=stored.kpi, model=stored)
        done = Modelled(trained)
    else:
        trained = seen.train(measure.by, bins=measure.bins, db=False).result

        def store(database: Database, notes: list[str]) -> None:
            put_trained(database, name, trained, notes, replace=config.replace)

        done = Modelled(trained, settings, writes=(store,))
    if not asked.score:
        return done
    scorer = Scorer(job, name, whole.scope, trained.model, asked)
    return replace(done, writes=(*done.writes, scorer.write), files_scored=scorer.files_to_score)


def _is_current(
    last: RunRecord | None, settings: str, asked: ModelTable, config: Config, moment: Moment
) -> bool:
    if last is None or last.trained != settings:
        return False
    if asked.retrain == "never":
        return True
    calendar = Calendar(asked.retrain, config.timezone, config.week_start)
    return calendar.start_of(last.as_of) == calendar.start_of(moment.as_of)
