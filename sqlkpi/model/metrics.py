"""How well a tree does, from the tallies and estimates of its leaves."""

import math
from dataclasses import replace

import numpy as np

from sqlkpi.model.outcomes import Floats, Means, Outcome, added_up
from sqlkpi.spec.model import DEFAULT_THRESHOLD, Band, Scores

_BANDS = 10
# Two standard errors.
_SURE = 2.0


def scores_of(outcome: Outcome, tallies: Floats, predicted: Floats, constant: Floats) -> Scores:
    n = float(outcome.size(tallies).sum())
    if not n:
        return Scores(0)
    loss, baseline = (
        max(float(outcome.loss(tallies, p).sum()), 0) / n for p in (predicted, constant)
    )
    if isinstance(outcome, Means):
        variance = float(outcome.variance(tallies.sum(0))[0])
        scores = Scores(n, rmse=math.sqrt(loss), baseline_rmse=math.sqrt(baseline))
        return replace(scores, r2=1 - loss / variance) if variance else scores
    is_binary = tallies.shape[1] == 2
    chosen = (predicted[:, 1] >= DEFAULT_THRESHOLD) * 1 if is_binary else predicted.argmax(1)
    classes = [1] if is_binary else range(tallies.shape[1])
    areas = [area for at in classes if (area := _auc(tallies, predicted, at)) is not None]
    return Scores(
        n,
        auc=sum(areas) / len(areas) if areas else None,
        log_loss=loss,
        accuracy=float(tallies[np.arange(len(tallies)), chosen].sum() / n),
        baseline_accuracy=float(tallies[:, constant.argmax()].sum() / n),
        baseline_log_loss=baseline,
    )


def beats_constant(
    outcome: Outcome, tallies: Floats, predicted: Floats, constant: Floats, inflation: float
) -> bool:
    n = outcome.size(tallies).sum()
    saved = (outcome.loss(tallies, constant) - outcome.loss(tallies, predicted)).sum()
    if n <= 1 or saved <= 1e-9 * outcome.nat(tallies.sum(0)):
        return False
    variance = max(outcome.savings_squared(tallies, predicted, constant) - saved**2 / n, 0)
    return bool(saved > _SURE * math.sqrt(variance * inflation))


def bands_of(
    outcome: Outcome, tallies: Floats, predicted: Floats, centre: float
) -> tuple[Band, ...]:
    sizes = outcome.size(tallies)
    if predicted.shape[1] > 2 or not sizes.any():
        return ()
    scores = predicted[:, -1] + centre
    sums = np.column_stack([sizes, sizes * scores, outcome.totals(tallies)[:, -1] + sizes * centre])
    ranked = _by_score(sums, scores)[::-1]
    n, _, total = ranked.sum(0)
    # Rows with one prediction stay together, in the band that their middle falls in.
    middles = (np.cumsum(ranked[:, 0]) - ranked[:, 0] / 2) / n
    bands = added_up(ranked, np.minimum(middles * _BANDS, _BANDS - 1).astype(np.intp), _BANDS)
    bands = bands[bands[:, 0] > 0]
    return tuple(
        Band(
            n=size,
            predicted=expected / size,
            observed=found / size,
            lift=float(found / size / total * n) if total else None,
            share=float(passed / n),
            captured=float(captured / total) if total else None,
        )
        for (size, expected, found), (passed, _, captured) in zip(
            bands.tolist(), bands.cumsum(0), strict=True
        )
    )


def _auc(tallies: Floats, predicted: Floats, positive: int) -> float | None:
    """Of one class against the rest."""
    counts = np.column_stack([np.delete(tallies, positive, 1).sum(1), tallies[:, positive]])
    no, yes = _by_score(counts, predicted[:, positive]).T
    pairs = no.sum() * yes.sum()
    return float(yes @ (np.cumsum(no) - no / 2) / pairs) if pairs else None


def _by_score(sums: Floats, scores: Floats) -> Floats:
    distinct, places = np.unique(scores, return_inverse=True)
    return added_up(sums, places, len(distinct))
