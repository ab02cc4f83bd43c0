"""The adjusted gain of each split that a node offers, by the same SQL as `gain`."""

from collections import Counter
from collections.abc import Mapping

from sqlkpi.analysis.explorer.planning import Plan
from sqlkpi.cells.question import Question
from sqlkpi.engines.duckdb import local_engine
from sqlkpi.query.gain import score_values
from sqlkpi.query.listed import as_numbers
from sqlkpi.query.names import own
from sqlkpi.query.steps import Steps


def split_gains(
    question: Question, plan: Plan, places: Mapping[str, int]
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
    steps = Steps().add("value_sums", as_numbers({name: columns[at] for name, at in named.items()}))
    score_values(steps, question.kpi, question.clustering.inflation)
    query = steps.finish(steps.from_last(*map(own, ("node", "dimension", "adjusted_gain"))))
    with local_engine(question.reader.engine) as engine:
        return {(int(node), int(at)): gain or 0.0 for node, at, gain in engine.fetch(query)}
