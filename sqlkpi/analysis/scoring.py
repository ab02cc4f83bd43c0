"""Each dimension's gain and p-value, from one query."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from sqlglot import exp

from sqlkpi.cells.question import Question
from sqlkpi.engines.base import Row
from sqlkpi.query.gain import GAIN_COLUMNS, gain_steps, gain_sums
from sqlkpi.query.names import as_own, own, own_table
from sqlkpi.results.gain import DimensionGain
from sqlkpi.spec.kpi import Kpi, KpiKind


@dataclass(frozen=True)
class Scores:
    gains: list[DimensionGain]
    """In the question's order."""
    n: float = 0
    impurity: float | None = None
    """The outcome's entropy, or a numeric KPI's variance."""


def score(question: Question, *, keep: bool = True) -> Scores:
    """Without `keep`, a scan leaves no cells behind, which is quicker if nothing follows."""
    if not question.dimensions:
        return Scores([])
    kpi, clustering = question.kpi, question.clustering
    rows = question.rows(keep=keep and question.has_few_cells())
    steps = gain_steps(rows, kpi, question.dimensions, question.unit, clustering.inflation)
    sums = [*gain_sums(kpi), *(["pairs"] if question.unit else [])]
    # Values with equal sums are listed once, so that an id sends back a few rows, not millions.
    shape = ["dimension", *sums]
    shapes = exp.select(*map(own, shape), as_own(exp.Count(this=exp.Star()), "copies"))
    shapes.from_(own_table("value_sums"), copy=False).where(own("n") > 0, copy=False)
    shapes.group_by(*map(own, shape), copy=False)
    query = steps.from_last(*map(own, (*GAIN_COLUMNS, "entropy", "copies", *sums)))
    query.join(shapes.subquery("shapes", copy=False), using=["dimension"], copy=False)
    found = sorted(question.reader.engine.fetch(steps.finish(query)), key=lambda r: (r[0], r[6:]))
    gains = {d.name: DimensionGain(d.name, 0, 0.0, 0.0, 0.0, 1.0) for d in question.dimensions}
    n, impurity = 0.0, None
    for name, group in groupby(found, key=lambda row: row[0]):
        values = list(group)
        _, n_values, *measures, impurity = values[0][:6]
        p_value = p_value_of(kpi, sums, [row[6:] for row in values], clustering.correlation)
        gain, ratio, adjusted = (float(each or 0) for each in measures)
        gains[name] = DimensionGain(name, n_values, gain, ratio, adjusted, p_value)
        n = sum(row[6] * row[7] for row in values)
    return Scores(list(gains.values()), n, impurity)


def p_value_of(kpi: Kpi, sums: Sequence[str], values: Sequence[Row], correlation: float) -> float:
    """Each of `values` is a number of copies, then the named sums."""
    import numpy as np

    from sqlkpi.stats.independence import class_p_value, mean_p_value

    copies, *columns = np.array(values, dtype=float).T
    of = dict(zip(sums, columns, strict=True))
    inflation = 1 + correlation * of.get("pairs", 0) / of["n"]
    if kpi.kind is KpiKind.RATE:
        counts = np.column_stack([np.maximum(of["n"] - of["total"], 0), of["total"]])
        return class_p_value(counts, copies, inflation)
    if kpi.kind is KpiKind.CLASSES:
        counts = np.column_stack([of[name] for name in gain_sums(kpi)[1:]])
        return class_p_value(counts, copies, inflation)
    if not copies @ of["base"] or not np.isfinite(of["dev_sq"]).all():
        return 1.0
    overall = copies @ of["dev"] / (copies @ of["base"])
    residual_sq = of["dev_sq"] - 2 * overall * of["dev_base"] + overall**2 * of["base_sq"]
    if copies @ residual_sq <= 1e-12 * (copies @ of["dev_sq"]):
        return 1.0
    return mean_p_value(of["n"], of["dev"] - overall * of["base"], residual_sq, copies, inflation)
