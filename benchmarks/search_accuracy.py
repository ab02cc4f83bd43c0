"""How often `segments` and `tree --auto` find what was planted, and how often they find noise.

python -m benchmarks.search_accuracy [--noise DRAWS] [--planted DRAWS] [--only PATTERN]
"""

import argparse
import re

import numpy as np

import sqlkpi
from benchmarks.search_cases import NOISES, PLANTS, Case, inside, noise, planted


def answers(case: Case) -> tuple[list[dict], list[dict]]:
    """The segments found, and the leaves of the tree."""
    with sqlkpi.open(case.frame, kpi=case.kpi, unit=case.unit) as opened:
        found = [row["segment"] for row in opened.segments(case.by).rows]
        nodes = opened.tree(case.by, auto=True).rows
    depths = [node["depth"] for node in nodes[1:]] + [0]
    leaves = [n["segment"] for n, after in zip(nodes, depths, strict=True) if after <= n["depth"]]
    return found, leaves


def explained(case: Case, leaves: list[dict]) -> float:
    """The share of the variance of the rows' true rates that lies between the leaves."""
    members = [inside(case.frame, leaf) for leaf in leaves]
    within = sum(case.truth[rows].var() * rows.sum() for rows in members)
    return float(1 - within / (case.truth.var() * len(case.truth)))


def false_alarms(shape: str, draws: int) -> tuple[int, int]:
    results = [answers(noise(shape, seed)) for seed in range(draws)]
    return sum(bool(found) for found, _ in results), sum(len(leaves) > 1 for _, leaves in results)


def recovery(shape: str, draws: int) -> str:
    hits = wanted = extras = 0
    shares, sizes = [], []
    for seed in range(draws):
        case = planted(shape, seed)
        found, leaves = answers(case)
        wanted += len(case.planted)
        hits += sum(each in found for each in case.planted)
        # The other cells of a checkerboard are as truly the worst as the planted are the best.
        is_board = shape == "no marginal effect"
        others = [each for each in found if each not in case.planted]
        extras += sum(not (is_board and each.keys() == case.planted[0].keys()) for each in others)
        shares.append(explained(case, leaves))
        sizes.append(len(leaves))
    return (
        f"segments: {hits} of {wanted} exact, {extras} others; tree: explains 90% in "
        f"{sum(share >= 0.9 for share in shares)} of {draws}, {np.median(sizes):.0f} leaves"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=int, default=200, help="draws of each kind of noise")
    parser.add_argument("--planted", type=int, default=20, help="draws of each kind of plant")
    parser.add_argument("--only", default="", help="run the kinds whose names match this pattern")
    asked = parser.parse_args()
    for shape in PLANTS if asked.planted else ():
        if re.search(asked.only, shape):
            print(f"planted, {shape:<22}{recovery(shape, asked.planted)}", flush=True)
    for shape in NOISES if asked.noise else ():
        if re.search(asked.only, shape):
            segments, tree = false_alarms(shape, asked.noise)
            print(
                f"noise, {shape:<30}segments {segments}, tree {tree} of {asked.noise}", flush=True
            )


if __name__ == "__main__":
    main()
