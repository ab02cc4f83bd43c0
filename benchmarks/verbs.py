"""Every verb through the command line, Python and the views, with its time and peak memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks.harness import Timing, race, report
from benchmarks.tables import Shape

VERBS = ("tree", "auto", "gain", "segments", "why", "train", "predict", "report", "publish")
_VIEWS = {"tree": "kpi_tree", "gain": "kpi_gain", "predict": "kpi_scored"}
_MEMORY_LIMIT = "2GB"


def _by(verb: str, shape: Shape) -> list[str]:
    """A full tree of more than four dimensions is mostly single rows."""
    return shape.dimensions[:4] if verb in ("tree", "publish") else shape.dimensions


def _peak_mb_of(command: Sequence[object]) -> float:
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed: {log.read().decode()[-500:]}")
    return usage.ru_maxrss / 1024


def processes(commands: Mapping[str, Sequence[object]], rounds: int = 1) -> dict[str, Timing]:
    """Each is started by a small process, as a child's peak memory starts from its parent's."""
    works = {name: partial(_peak_mb_of, command) for name, command in commands.items()}
    found = race(works, rounds=rounds, warm_up=False)
    return {name: Timing(each.seconds, each.answer, None) for name, each in found.items()}


def on_command_line(verb: str, shape: Shape, folder: Path) -> Timing:
    db = ["--db", folder / "kpi.duckdb", "--replace"]
    asked = ["--kpi", "converted", "--by", ",".join(_by(verb, shape))]
    arguments = {
        "auto": [*asked, "--auto"],
        "why": [*asked, "--time", "day"],
        "train": [*asked, *db],
        "predict": [*db, "--keep", "day"],
        "report": [*asked, "--time", "day", "-o", folder / "report.html"],
        "publish": [*asked, "--time", "day", *db],
    }.get(verb, asked)
    name = "tree" if verb == "auto" else verb
    limit = ["--memory-limit", _MEMORY_LIMIT]
    command = [sys.executable, "-m", "sqlkpi", name, shape.parquet(), *arguments, *limit]
    return processes({verb: command})[verb]


def in_python(verb: str, shape: Shape, folder: Path) -> None:
    import sqlkpi

    db, by, path = folder / "kpi.duckdb", _by(verb, shape), shape.parquet()
    with sqlkpi.open(path, kpi="converted", time="day", memory_limit=_MEMORY_LIMIT) as visits:
        if verb == "predict":
            sqlkpi.load_model(db).predict(path, db=db, keep=["day"], replace=True)
        elif verb in ("train", "publish"):
            getattr(visits, verb)(by, db=db, replace=True)
        elif verb == "report":
            visits.report(folder / "report.html", by)
        else:
            (visits.tree(by, auto=True) if verb == "auto" else getattr(visits, verb)(by)).df()


def from_view(view: str, folder: Path) -> None:
    import duckdb

    with duckdb.connect(folder / "kpi.duckdb", read_only=True) as connection:
        connection.execute("SET enable_progress_bar = false")
        wanted = "avg(probability)" if view == "kpi_scored" else "*"
        connection.sql(f"SELECT {wanted} FROM {view}").df()


def run(shape: Shape) -> dict[str, float]:
    """Returns the seconds that each verb takes on the command line."""
    shape.parquet()
    print(f"\nEvery verb: {shape.rows:,} rows, {shape.width} dimensions, {_MEMORY_LIMIT} limit")
    print(f"  {'':<10}{'command line':>22}{'Python':>10}{'view':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commands = {verb: on_command_line(verb, shape, folder) for verb in VERBS}
        for verb, whole in commands.items():
            works = {"Python": partial(in_python, verb, shape, folder)}
            if verb in _VIEWS:
                works["view"] = partial(from_view, _VIEWS[verb], folder)
            found = race(works, rounds=1, warm_up=whole.seconds < 10)
            others = "".join(f"{timing.seconds:8.2f} s" for timing in found.values())
            print(f"  {verb:<10}{whole.seconds:11.2f} s{whole.peak_mb:6.0f} MB{others}", flush=True)
    return {verb: timing.seconds for verb, timing in commands.items()}


def start_up() -> None:
    small = Shape(rows=10_000)
    for path in (small.csv(), small.parquet()):
        tree = ["-m", "sqlkpi", "tree", path, "--kpi", "converted", "--by", "d1,d2"]
        calls = {"sqlkpi tree": tree, "import duckdb": ["-c", "import duckdb"]}
        timings = processes({name: [sys.executable, *call] for name, call in calls.items()}, 15)
        report(f"Whole process: 10,000 rows, {path.suffix[1:]}", timings)
