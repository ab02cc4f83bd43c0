"""Times every verb through each interface, beside its peers: python -m benchmarks [PART ...]"""

import argparse
import random
import subprocess
import sys

from benchmarks import models, questions, report, verbs
from benchmarks.tables import Shape

_SCRIPTS = ("load", "views", "incremental", "search_speed", "why_speed")
_PARTS = ("start", "questions", "models", "verbs", "report", *_SCRIPTS)
_ROWS = (10_000, 1_000_000, 10_000_000, 100_000_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(_PARTS)} (all)")
    parser.add_argument("--rows", type=int, nargs="+", default=_ROWS)
    parser.add_argument("--widths", type=int, nargs="+", default=(4, 8, 30))
    parser.add_argument("--forms", nargs="+", default=questions.FORMS, choices=questions.FORMS)
    parser.add_argument("--seed", type=int, default=random.randrange(10_000), help="(a new one)")
    asked = parser.parse_args()
    parts = asked.parts or _PARTS
    if unknown := set(parts) - set(_PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    print(f"Seed {asked.seed}. A ratio is sqlkpi's time over the peer's.")
    if "start" in parts:
        verbs.start_up()
    for width in asked.widths:
        seconds: dict[int, dict[str, float]] = {}
        # 100M rows are for the narrow table in Parquet: the rest would need tens of gigabytes.
        for rows in (rows for rows in asked.rows if rows <= 10_000_000 or width == 4):
            shape = Shape(rows, width, asked.seed)
            if "questions" in parts:
                questions.run(shape, asked.forms if rows <= 10_000_000 else ["parquet"])
            if "models" in parts and 1_000_000 <= rows <= 10_000_000 and width <= 8:
                models.run(shape)
            if "report" in parts and rows == 10_000_000 and width == 4:
                report.run(shape)
            if "verbs" in parts:
                seconds[rows] = verbs.run(shape)
                if smaller := seconds.get(rows // 10):
                    growth = (f"{v} {seconds[rows][v] / smaller[v]:.1f}x" for v in verbs.VERBS)
                    print(f"  Against a tenth of the rows: {', '.join(growth)}")
    for script in (part for part in parts if part in _SCRIPTS):
        subprocess.run([sys.executable, "-m", f"benchmarks.{script}"], check=True)


if __name__ == "__main__":
    main()
