"""A model: the top of its tree, and its scores beside the baselines."""

import heapq

from rich.console import Group, RenderableType
from rich.text import Text

from sqlkpi.render import words
from sqlkpi.render.terminal.parts import Fitted, bar, grid, guides, skipped_lines, text
from sqlkpi.results.model import Trained
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.model import Scores, TreeModel
from sqlkpi.spec.segment import value_label

_MOST_SPLITS = 16


def draw(trained: Trained) -> RenderableType:
    model = trained.model
    count = len(model.leaves)
    size = f"{count:,} {'leaf' if count == 1 else 'leaves'}, n {words.number(model.nodes[0].n)}"
    parts = [text(f"A tree that predicts {model.kpi.text} ({size})", "bold"), _tree(trained)]
    if count > _MOST_SPLITS + 1:
        parts.append(
            text("These are the splits that tell most. --format csv lists every rule.", "dim")
        )
    parts += [Text(), _scores(trained), text(f"Held out: {model.evaluation.split}.", "dim")]
    if trained.stored:
        parts.append(text(f"Stored {trained.stored}."))
    return Group(*parts, *skipped_lines(model.skipped))


def score_label(model: TreeModel) -> str:
    """What `score_text` is."""
    if model.is_binary and model.kpi.kind is KpiKind.CLASSES:
        return f"probability of {value_label(model.kpi.classes[1])}"
    return "mean" if model.is_regression else "probability"


def score_text(model: TreeModel, node: int) -> str:
    if model.is_regression:
        return words.number(model.nodes[node].value[0])
    share = words.percent(model.probability(node))
    return share if model.is_binary else f"{value_label(model.prediction(node))} {share}"


def _tree(trained: Trained) -> RenderableType:
    model, opened = trained.model, _opened(trained.model)
    shown, waiting = [], [(0, 0)]
    while waiting:
        shown.append(waiting.pop())
        at, depth = shown[-1]
        if (split := model.nodes[at].split) and at in opened:
            waiting += [(split.right, depth + 1), (split.left, depth + 1)]
    scores = {at: model.probability(at) or model.nodes[at].value[-1] for at, _ in shown}
    largest = max(map(abs, scores.values()))
    rows = []
    for (at, _), guide in zip(shown, guides([depth for _, depth in shown]), strict=True):
        label = Text.assemble((guide, "dim"), text(trained.wording.last_step(at)))
        end = "" if at in opened else "…" if model.nodes[at].split else f"leaf {at}"
        size, score = Text(words.number(model.nodes[at].n)), text(score_text(model, at))
        drawn = bar(scores[at], largest, "dim" if at in opened else "cyan")
        rows.append([label, size, score, drawn, Text(end, "dim")])
    return Fitted(["", "n", score_label(model), "", ""], rows, left=(0, 3, 4), spare=(3,))


def _opened(model: TreeModel) -> set[int]:
    """The splits to draw: from the root down, those whose two sides differ most."""

    def offer(at: int) -> list[tuple[float, int]]:
        if (split := model.nodes[at].split) is None:
            return []
        left, right = model.nodes[split.left], model.nodes[split.right]
        apart = sum((a - b) ** 2 for a, b in zip(left.value, right.value, strict=True))
        return [(-apart * left.n * right.n / model.nodes[at].n, at)]

    opened, offers = set[int](), offer(0)
    while offers and len(opened) < _MOST_SPLITS:
        opened.add(at := heapq.heappop(offers)[1])
        if split := model.nodes[at].split:
            for each in (*offer(split.left), *offer(split.right)):
                heapq.heappush(offers, each)
    return opened


def _scores(trained: Trained) -> RenderableType:
    def row(scores: Scores) -> list[str]:
        if trained.model.is_regression:
            return list(map(words.number, (scores.rmse, scores.baseline_rmse, scores.r2)))
        losses = (scores.auc, scores.log_loss, scores.baseline_log_loss)
        return [
            *(words.NO_NUMBER if each is None else f"{each:.3f}" for each in losses),
            *map(words.percent, (scores.accuracy, scores.baseline_accuracy)),
        ]

    headers = ["AUC", "log loss", "of a constant", "accuracy", "of the majority"]
    if trained.model.is_regression:
        headers = ["RMSE", "of a constant", "R²"]
    table = grid("", "n", *headers)
    table.add_row("Held-out rows", words.number(trained.holdout.n), *row(trained.holdout))
    table.add_row("Training rows", words.number(trained.train.n), *row(trained.train), style="dim")
    return table
