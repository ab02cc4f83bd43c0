"""The whole job, on a shop's visits that it makes itself."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlkpi.api import dataset
from sqlkpi.api.answer import Answer
from sqlkpi.api.loading import load
from sqlkpi.atomic import replacing
from sqlkpi.errors import UsageError
from sqlkpi.results.base import Result

_BY = ["channel", "device", "browser", "region", "landing_page"]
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
    tell(
        "Load ten weeks of made-up visits", "load visits.csv --db shop.duckdb --table visits", None
    )
    asked, by = "shop.duckdb --kpi converted", f"--by {','.join(_BY)}"
    with dataset.open(made.db, table="visits", kpi="converted", time="day") as visits:
        tell("Which columns matter?", f"gain {asked}", visits.gain())
        tree = visits.tree(["channel", "device"], top=4)
        tell("Who converts?", f"tree {asked} --by channel,device --top 4", tree)
        tell("Where is it best and worst?", f"segments {asked} {by}", visits.segments(_BY))
        tell("Why did it drop last week?", f"why {asked} {by} --time day", visits.why(_BY))
        model = visits.train(_BY, db=made.db, replace=True, depth=3)
        tell("Train a model", f"train {asked} {by} --depth 3", model)
        scored = model.predict(db=made.db, keep=["visit_id"], replace=True)
        tell("Store its predictions", "predict shop.duckdb --keep visit_id", scored)
        published = visits.publish(_BY[:3], db=made.db, replace=True)
        tell("Publish views", f"publish {asked} --by {','.join(_BY[:3])} --time day", published)
        visits.report(made.report, _BY, title="Shop conversion")
        tell("Write the report", f"report {asked} {by} --time day -o report.html", None)
    return made


def _claim(folder: Path) -> Demo:
    made = Demo(folder / "visits.csv", folder / "shop.duckdb", folder / "report.html")
    if not (folder / _MARK).exists():
        for path in (made.visits, made.db, made.report):
            if path.exists():
                raise UsageError(f"The demo would overwrite {path}. Give it an empty folder.")
        with replacing(folder / _MARK) as draft:
            draft.write_text("`sqlkpi demo` may replace its files in this folder.\n")
    return made
