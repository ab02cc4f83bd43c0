"""The whole job, on a shop's visits that it makes itself."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlkpi.api import dataset
from sqlkpi.api.answer import Answer
from sqlkpi.api.loading import load
from sqlkpi.atomic import replacing
from sqlkpi.errors import UsageError
from sqlkpi.results.base import Result

_BY = "channel,device,browser,region,landing_page"
_TITLE = "Shop conversion"
_MARK = ".sqlkpi-demo"

Narrator = Callable[[str, str, Answer[Result] | None], None]
"""Told of each step: what it is for, the command that repeats it, and its answer."""


@dataclass(frozen=True)
class Demo:
    visits: Path
    db: Path
    report: Path


def demo(dir: str | os.PathLike[str] = "sqlkpi-demo", narrate: Narrator | None = None) -> Demo:
    """Write visits.csv, shop.duckdb and report.html into `dir`, in place of an earlier demo's."""
    from sqlkpi.jobs.samples import shop_visits

    tell: Narrator = narrate or (lambda *_: None)
    made = _claim(Path(dir))
    with replacing(made.visits) as draft:
        shop_visits().to_csv(draft, index=False)
    load(made.visits, db=made.db, table="visits", replace=True)
    loading = "load visits.csv --db shop.duckdb --table visits --replace"
    tell("Load ten weeks of made-up visits", loading, None)
    with dataset.open(made.db, table="visits", kpi="converted", time="day") as visits:

        def ask(purpose: str, verb: str, **options: Any) -> Any:
            answer = getattr(visits, verb)(**options)
            tell(purpose, _call(verb, kpi="converted", time="day", **options), answer)
            return answer

        ask("Which columns matter?", "gain")
        ask("Who converts?", "tree", by="channel,device", top=4)
        ask("Where is it best and worst?", "segments", by=_BY, top=5)
        ask("Why did it drop last week?", "why", by=_BY)
        model = ask("Train a model", "train", by=_BY, depth=3, replace=True)
        scoring: dict[str, Any] = {"keep": "visit_id", "threshold": 0.1, "replace": True}
        scored = model.predict(db=made.db, **scoring)
        tell("Store its predictions", _call("predict", **scoring), scored)
        ask("Publish views", "publish", by="channel,device,browser", replace=True)
        visits.report(made.report, _BY, title=_TITLE)
        reporting = _call("report", kpi="converted", time="day", by=_BY, title=_TITLE)
        tell("Write the report", reporting, None)
    return made


def _call(verb: str, **options: object) -> str:
    """The command that does what the Python call with these options does."""
    words = [verb, "shop.duckdb"]
    for name, value in options.items():
        words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return shlex.join(words)


def _claim(folder: Path) -> Demo:
    made = Demo(folder / "visits.csv", folder / "shop.duckdb", folder / "report.html")
    if not (folder / _MARK).exists():
        for path in (made.visits, made.db, made.report):
            if path.exists():
                raise UsageError(f"The demo would overwrite {path}. Give it an empty folder.")
        with replacing(folder / _MARK) as draft:
            draft.write_text("`sqlkpi demo` may replace its files in this folder.\n")
    return made
