"""A model as it is shown to people: its rules and its record, without the tree."""

from dataclasses import dataclass

from sqlkpi.results.base import Record, Result
from sqlkpi.results.model import Rule, Trained
from sqlkpi.spec.model import Band, Scores


@dataclass(frozen=True, kw_only=True)
class ModelSummary(Result):
    verb = "model_summary"
    fields = ("leaf", "n", "probability", "prediction", "observed", "rule")

    rules: tuple[Rule, ...]
    """Highest prediction first; with more than two classes, largest first."""
    leaves: int
    holdout: Scores
    bands: tuple[Band, ...]
    split: str
    beats_constant: bool

    @classmethod
    def of(cls, trained: Trained, min_n: float = 0) -> "ModelSummary":
        model, evaluation = trained.model, trained.model.evaluation
        has_order = model.is_binary or model.is_regression

        def rank(rule: Rule) -> float:
            return -(model.nodes[rule.leaf].value[-1] if has_order else rule.n)

        return cls(
            kpi=trained.kpi,
            rules=tuple(sorted((rule for rule in trained.rules if rule.n >= min_n), key=rank)),
            leaves=len(model.leaves),
            holdout=evaluation.holdout if evaluation.holdout.n >= min_n else Scores(0),
            bands=tuple(band for band in evaluation.bands if band.n >= min_n),
            split=evaluation.split,
            beats_constant=evaluation.beats_constant,
            notes=trained.notes,
            queries=trained.queries,
        )

    def records(self) -> list[Record]:
        return [{name: getattr(rule, name) for name in self.fields} for rule in self.rules]

    def summary(self) -> Record:
        beside = ("leaves", "holdout", "split", "beats_constant")
        return {key: getattr(self, key) for key in beside} | {"calibration": self.bands}
