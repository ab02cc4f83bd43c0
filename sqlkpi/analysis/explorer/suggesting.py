"""The adjusted gain of each split that a node offers, by the same SQL as `gain`."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing

from sqlglot import exp

from sqlkpi.analysis.explorer.planning import Plan
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.gain import score_values
from sqlkpi.query.names import as_own, cast, literal, own
from sqlkpi.query.steps import Steps
from sqlkpi.spec.kpi import Kpi


def split_gains(
    kpi: Kpi, plan: Plan, places: Mapping[str, int], inflation: float
) -> dict[tuple[int, int], float]:
    """By node and dimension, where there is a choice. "Other" counts as one value.

    `places` says where each of the `gain_sums` is among the plan's.
    """
    choices = Counter(split.parent for split in plan.splits)
    values = [
        (split.parent, split.dimension, child, *plan.sums[child])
        for split in plan.splits
        if choices[split.parent] > 1
        for child in (*split.children, split.other)
        if child is not None
    ]
    if not values:
        return {}
    columns = list(zip(*values, strict=True))
    named = {"node": 0, "dimension": 1, "value": 2} | {name: at + 3 for name, at in places.items()}
    lists = {name: cast(literal(repr(list(columns[at]))), "DOUBLE[]") for name, at in named.items()}
    listed = exp.select(*(as_own(exp.Explode(this=each), name) for name, each in lists.items()))
    steps = score_values(Steps().add("value_sums", listed), kpi, inflation)
    query = steps.finish(steps.from_last(*map(own, ("node", "dimension", "adjusted_gain"))))
    with closing(DuckDBEngine()) as engine:
        return {(int(node), int(at)): gain or 0.0 for node, at, gain in engine.fetch(query)}
