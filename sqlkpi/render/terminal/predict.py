"""Predictions: one visitor's with its rule, or a summary of many."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.text import Text

from sqlkpi.render import words
from sqlkpi.render.terminal.parts import grid, text
from sqlkpi.render.terminal.records import Rows
from sqlkpi.render.terminal.train import score_label, score_text
from sqlkpi.results.predictions import Predictions
from sqlkpi.spec.segment import value_label

_FIRST_ROWS = 10


def draw(result: Predictions) -> RenderableType:
    model, rule = result.model, result.rule
    if rule is not None and result.stored is None:
        verdict = f"{model.kpi.text}: {score_label(model)} {score_text(model, rule.leaf)}"
        if model.is_binary:
            verdict += f", prediction {value_label(model.prediction(rule.leaf, result.threshold))}"
        learnt = f"Leaf {rule.leaf}, learnt from {words.number(rule.n)} rows"
        return Group(text(verdict, "bold"), text(f"Rule: {rule.rule}"), text(learnt, "dim"))
    place = f" into {result.stored}" if result.stored else ""
    parts = [
        text(f"Scored {result.n:,} rows for {model.kpi.text}{place}", "bold"),
        *_summary(result),
    ]
    if result.stored is None and result.n:
        parts += [Text(), _first_rows(result)]
    return Group(*parts)


def _first_rows(result: Predictions) -> RenderableType:
    found, rows = result.read(_FIRST_ROWS), []
    for *kept, probability, prediction, leaf in found.rows:
        told = words.number(prediction) if result.model.is_regression else prediction
        rows.append([*kept, words.percent(probability), told, leaf])
    return Rows(found.names, rows)


def _summary(result: Predictions) -> list[RenderableType]:
    model, counts = result.model, result.leaf_counts()
    if not (n := sum(counts.values())):
        return []
    mean = sum(rows * model.nodes[leaf].value[-1] for leaf, rows in counts.items()) / n
    if model.is_regression:
        return [text(f"Mean prediction {words.number(mean)}")]
    by_class = Counter[object]()
    for leaf, rows in counts.items():
        by_class[model.prediction(leaf, result.threshold)] += rows
    table = grid("prediction", "rows", "share")
    for label in model.kpi.classes:
        rows = by_class[label]
        table.add_row(text(value_label(label)), f"{rows:,}", words.percent(rows / n))
    if not model.is_binary:
        return [table]
    lines = [f"Mean {score_label(model)} {words.percent(mean)}, threshold {result.threshold:g}"]
    if not by_class[model.kpi.classes[1]]:
        highest = words.percent(max(model.nodes[leaf].value[1] for leaf in counts))
        lines.append(f"The highest is {highest}: rank by probability, or lower --threshold.")
    return [table, *map(text, lines)]
