"""Picks the dimensions when the user names none."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi.analysis.scoring import Scores, score
from sqlkpi.cells.candidates import GIVES_AWAY
from sqlkpi.cells.dimensions import By
from sqlkpi.cells.question import Question, ask
from sqlkpi.cells.reader import Reader
from sqlkpi.errors import UsageError
from sqlkpi.results.gain import DimensionGain
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.kpi import KpiKind

_SETTLED_SHARE = 0.95
# A handful of rows can be settled by chance.
_SETTLED_P_VALUE = 0.001


def named_or_chosen(
    reader: Reader,
    kpi: str,
    by: By | None,
    *,
    bins: int | None = None,
    also: Sequence[exp.Expr] = (),
) -> Question:
    """The dimensions in `by`, or else every usable column."""
    question = ask(reader, kpi, by, bins=bins, also=also)
    # The verb itself refuses an aggregate, which --by would not help.
    is_settled = by is not None or question.kpi.kind is KpiKind.AGGREGATE
    return question if is_settled else usable(question)[0]


def usable(question: Question) -> tuple[Question, Scores]:
    """Without the columns that are constant or give the outcome away, and the rest's scores."""
    if question.kpi.kind is KpiKind.AGGREGATE:
        raise UsageError(
            f"{question.kpi.text} does not add up, so columns cannot be ranked for it. "
            "Name the dimensions with --by."
        )
    scored = question
    if question.kpi.kind is KpiKind.SUM:
        scored = replace(question, kpi=replace(question.kpi, kind=KpiKind.MEAN))
    scores = score(scored)
    reasons = {gain.dimension: why for gain in scores.gains if (why := _flaw(gain, scores))}
    order = {name: at for at, name in enumerate(question.reader.names)}
    skipped = [*question.skipped, *map(Skipped, reasons, reasons.values())]
    question = replace(
        question,
        dimensions=tuple(each for each in question.dimensions if each.name not in reasons),
        skipped=tuple(sorted(skipped, key=lambda each: order[each.column])),
    )
    question.reader.use(*(each.expression for each in question.dimensions))
    return question, replace(scores, gains=[g for g in scores.gains if g.dimension not in reasons])


def _flaw(gain: DimensionGain, scores: Scores) -> str | None:
    if gain.n_values <= 1:
        return "constant"
    settles = scores.impurity and gain.gain >= _SETTLED_SHARE * scores.impurity
    return GIVES_AWAY if settles and gain.p_value < _SETTLED_P_VALUE else None
