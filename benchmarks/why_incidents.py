"""Scores `why`'s first rate cause on real, labelled incidents (Sun et al., RobustSpot).

python -m benchmarks.why_incidents FOLDER [--half odd] [--misses]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import sqlkpi
from benchmarks.why_planted import show

HALVES = ("odd", "even")
"""By position in labels.json. The method was developed on the odd ones."""


def first_rate_cause(folder, incident):
    with sqlkpi.open(folder / incident["file"], "sum(stalled)/sum(viewers)", time="minute") as data:
        rows = data.why(incident["by"], before=incident["before"], after=incident["after"]).rows
    return [row["segment"] for row in rows if row["kind"] == "rate"][:1]


def score(folder, incidents, *, prints_misses=False):
    counts = Counter()
    for incident in incidents:
        found, labelled = (
            {frozenset((name, str(value)) for name, value in each.items()) for each in segments}
            for segments in (first_rate_cause(folder, incident), incident["causes"])
        )
        counts += Counter(
            hit=len(found & labelled), missed=len(labelled - found), wrong=len(found - labelled)
        )
        if prints_misses and found != labelled:
            print(f"  {incident['file']}: {list(map(dict, found))} for {incident['causes']}")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--misses", action="store_true")
    asked = parser.parse_args()
    incidents = json.loads((asked.folder / "labels.json").read_text(encoding="utf-8"))
    whole = Counter()
    for at, half in enumerate(HALVES):
        if asked.half in (None, half):
            counts = score(asked.folder, incidents[at::2], prints_misses=asked.misses)
            show(f"{half} incidents", counts)
            whole += counts
    if asked.half is None:
        show("all", whole)


if __name__ == "__main__":
    main()
