"""Ranks dimensions by what they tell about the outcome, and says which gains are real."""

from dataclasses import replace

from sqlglot import exp

from sqlkpi.analysis.choosing import usable
from sqlkpi.analysis.scoring import score
from sqlkpi.cells.question import Question
from sqlkpi.errors import UsageError, suggest
from sqlkpi.query.gain import RANKINGS, gain_query, gain_steps
from sqlkpi.results.base import count
from sqlkpi.results.gain import Gain
from sqlkpi.spec.kpi import KpiKind
from sqlkpi.stats.corrections import holm

RANKABLE = (KpiKind.RATE, KpiKind.MEAN, KpiKind.RATIO, KpiKind.CLASSES)


def check_ranking(rank_by: str, alpha: float) -> None:
    if rank_by not in RANKINGS:
        raise UsageError(f"There is no --rank-by {rank_by!r}. {suggest(rank_by, RANKINGS)}")
    if not (isinstance(alpha, int | float) and 0 < alpha <= 1):
        raise UsageError("--alpha takes a number above 0 and up to 1.")


def rank(question: Question, *, choose: bool, rank_by: str, alpha: float, top: int | None) -> Gain:
    check_ranking(rank_by, alpha)
    question.kpi.require("gain", *RANKABLE)
    question, scores = usable(question) if choose else (question, score(question, keep=False))
    passed = holm([gain.p_value for gain in scores.gains], alpha)
    gains = [replace(g, significant=is_so) for g, is_so in zip(scores.gains, passed, strict=True)]
    # Rounded, so that equal gains rank the same on every engine.
    gains.sort(key=lambda gain: (-float(f"{getattr(gain, rank_by):.10e}"), gain.dimension))
    reader, kpi, inflation = question.reader, question.kpi, question.clustering.inflation
    if not gains:
        reader.note("No column is usable as a dimension. Name some with --by.")
    elif not scores.n:
        reader.note("No labelled row matches.")
    elif not any(passed):
        reader.note("No gain here is larger than noise would give.")
    source = question.source_rows()

    def queries() -> list[exp.Expr]:
        if not gains:
            return []
        steps = gain_steps(source, kpi, question.dimensions, question.unit, inflation)
        query = gain_query(steps, rank_by)
        return [query if top is None else query.limit(top)]

    has_classes = kpi.kind in (KpiKind.RATE, KpiKind.CLASSES)
    return Gain(
        kpi=kpi,
        gains=tuple(gains[:top]),
        rank_by=rank_by,
        n=count(scores.n),
        entropy=scores.impurity if has_classes else None,
        variance=None if has_classes else scores.impurity,
        skipped=question.skipped,
        notes=tuple(reader.notes),
        queries=queries,
    )
