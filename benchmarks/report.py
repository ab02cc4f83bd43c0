"""A report's size, and its time against the verbs whose answers it holds."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import sqlkpi
from benchmarks import harness
from benchmarks.tables import Shape

MOST_BYTES = 3_000_000


def opened(path: Path) -> sqlkpi.Dataset:
    return sqlkpi.open(path, kpi="converted", time="day")


def report(path: Path, by: list[str]) -> tuple[int, int]:
    """The file's bytes, and the nodes in it."""
    with opened(path) as visits, tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        explorer = visits.report(page, by).result.explorer
        return page.stat().st_size, len(explorer.nodes)


def verbs(path: Path, by: list[str]) -> None:
    """Each on a freshly opened source and as far as its result, as separate commands would be."""
    for ask in (
        lambda visits: visits.tree(["date_trunc('week', day) AS week"]),
        lambda visits: visits.why(by),
        lambda visits: visits.tree(by),
        lambda visits: visits.gain(by),
        lambda visits: visits.segments(by),
        lambda visits: visits.train(by),
    ):
        with opened(path) as visits:
            ask(visits).to_dict()


def run(shape: Shape) -> None:
    sizes = []
    for name, path, rounds in (("Parquet", shape.parquet(), 3), ("CSV", shape.csv(), 1)):
        contenders = {"report": report, "its verbs, one by one": verbs}
        timings = harness.race(
            {label: partial(work, path, shape.dimensions) for label, work in contenders.items()},
            rounds=rounds,
            # Six passes over the CSV are slow enough to leave the imports in.
            warm_up=rounds > 1,
        )
        harness.report(f"A report on {shape.rows:,} rows of {name}, 4 dimensions", timings)
        size, nodes = timings["report"].answer
        print(f"  {size / 1e6:.2f} MB with {nodes:,} nodes (at most {MOST_BYTES / 1e6:.0f} MB)")
        sizes.append(size)
    if max(sizes) > MOST_BYTES:
        sys.exit("The report is too large.")
