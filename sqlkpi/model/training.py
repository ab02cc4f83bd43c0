"""Trains a tree on a question's cells, and scores it on rows that it did not see."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from sqlkpi.cells.question import Question
from sqlkpi.errors import InputError
from sqlkpi.model.cells import Cells, is_ordered
from sqlkpi.model.exporting import exported
from sqlkpi.model.gathering import gather
from sqlkpi.model.growing import Grown, Setting, Size
from sqlkpi.model.holdout import held_out, plan_holdout
from sqlkpi.model.metrics import bands_of, beats_constant, scores_of
from sqlkpi.model.outcomes import Floats, means
from sqlkpi.model.tuning import best_setting, cross_validated
from sqlkpi.query.names import cast
from sqlkpi.query.parse import columns_in
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.spec.model import Evaluation, Scores, TreeModel

# With more rows, the held-out ones pick the setting: two numbers cannot overfit so many.
_MOST_CROSS_VALIDATED = 40_000
_SEED = 0


def train(question: Question, size: Size, split: str | None, most_cells: int | None) -> TreeModel:
    kpi, reader = question.kpi, question.reader
    kpi.require("train", KpiKind.RATE, KpiKind.MEAN, KpiKind.CLASSES)
    question = question.about(list(map(_plain, question.dimensions)))
    rng = np.random.default_rng(_SEED)
    holdout = plan_holdout(question, split)
    cells = gather(question, holdout, most_cells, rng)
    held = held_out(cells, holdout, rng)
    if not cells.outcome.size(cells.tallies - held).any():
        held = np.zeros_like(held)
    (trial, trial_setting), (final, setting) = _fitted(cells, held, size, rng)

    outcome, centre = cells.outcome, kpi.centre
    tried = _leaves(trial, trial_setting, trial.in_nodes(held))
    evaluation = Evaluation(
        holdout=scores_of(outcome, *tried),
        train=scores_of(outcome, *_leaves(final, setting, final.tallies)),
        split=holdout.words,
        beats_constant=beats_constant(outcome, *tried, question.clustering.inflation),
        bands=bands_of(outcome, *tried[:2], centre),
    )
    inputs, nodes = exported(cells, final, setting, centre)
    if not np.isfinite([node.value for node in nodes]).all():
        raise InputError(f"{kpi.text} is too large to model. Divide it by a power of ten.")
    used = columns_in(*(each.dimension.expression for each in inputs))
    columns = {name: reader.use().columns[name].type for name in used}
    names = tuple(each.name for each in question.dimensions)
    return TreeModel(kpi, names, columns, inputs, nodes, evaluation, question.skipped)


def verdict(model: TreeModel) -> list[str]:
    """What the user should know before trusting the model."""
    notes, scores = [], model.evaluation.holdout
    if not scores.n:
        notes.append("There are too few rows to hold any out, so the model is untested.")
    elif not model.evaluation.beats_constant:
        notes.append(_unproven(scores))
    if len(model.nodes) == 1:
        notes.append("The tree has no split, so every row gets the same prediction.")
    return notes


def _unproven(scores: Scores) -> str:
    name, loss, baseline = "log loss", scores.log_loss, scores.baseline_log_loss
    if loss is None:
        name, loss, baseline = "error", scores.rmse, scores.baseline_rmse
    how, but = "no better than", ""
    if (loss or 0) < (baseline or 0) * (1 - 1e-9):
        how, but = "below", ", but that lead could be chance"
    return (
        f"The held-out {name} ({loss:.4g}) is {how} a constant's ({baseline:.4g}){but}. "
        "Do not rely on this model."
    )


def _fitted(
    cells: Cells, held: Floats, size: Size, rng: np.random.Generator
) -> list[tuple[Grown, Setting]]:
    """A tree without the held-out rows, then one with all."""
    both = [cells.tallies - held, cells.tallies]
    sizes = cells.outcome.size(held).sum(), cells.outcome.size(cells.tallies).sum()
    # scikit-learn lets go of the interpreter while it grows a tree.
    with ThreadPoolExecutor(2) as pool:
        trees = list(pool.map(lambda tallies: Grown(cells, tallies, size), both))
    if not size.prune:
        settings = [Setting()] * 2
    elif sizes[1] > _MOST_CROSS_VALIDATED and sizes[0] > _MOST_CROSS_VALIDATED / 8:
        settings = [best_setting([(trees[0], held)])] * 2
    else:
        settings = [cross_validated(cells, tallies, size, rng) for tallies in both]
    return list(zip(trees, settings, strict=True))


def _leaves(grown: Grown, setting: Setting, tallies: Floats) -> tuple[Floats, Floats, Floats]:
    """The leaves' tallies, their estimates, and the constant that they have to beat."""
    is_leaf = grown.leaves(setting.price)
    constant = means(grown.outcome, grown.tallies[0])
    return tallies[is_leaf], grown.estimates(setting.pull)[is_leaf], constant


def _plain(dimension: Dimension) -> Dimension:
    """Values of a rare type become text, which can be stored and compared anywhere."""
    if dimension.type is ColumnType.OTHER:
        return Dimension(dimension.name, cast(dimension.expression, "TEXT"), ColumnType.TEXT)
    return dimension if is_ordered(dimension) else replace(dimension, edges=None)
