"""A trained model: its rules, and how well it did."""

from dataclasses import asdict, dataclass
from functools import cached_property

from sqlkpi.query.rules import Rules
from sqlkpi.results.base import Record, Result, count
from sqlkpi.spec.model import Band, Scores, TreeModel

_REGRESSION_SCORES = ("rmse", "baseline_rmse", "r2")


@dataclass(frozen=True)
class Rule:
    leaf: int
    where: str
    """SQL that selects exactly the leaf's rows."""
    n: float
    probability: float | None
    """See `TreeModel.probability`."""
    prediction: object
    observed: float
    """The share (or mean) in the leaf's own rows, before it is drawn towards its parent's."""
    rule: str
    """`where` for people, with long lists cut short."""


@dataclass(frozen=True, kw_only=True)
class Trained(Result):
    verb = "train"
    fields = ("leaf", "where", "n", "probability", "prediction", "observed", "rule")

    model: TreeModel
    stored: str | None = None
    """Where the model was stored, in words."""

    @cached_property
    def wording(self) -> Rules:
        return Rules(self.model)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """One for each leaf, in the tree's order."""
        return tuple(map(self.rule, self.model.leaves))

    @property
    def holdout(self) -> Scores:
        return self.model.evaluation.holdout

    @property
    def train(self) -> Scores:
        return self.model.evaluation.train

    @property
    def bands(self) -> tuple[Band, ...]:
        """The held-out calibration and lift table."""
        return self.model.evaluation.bands

    def rule(self, leaf: int) -> Rule:
        model, node = self.model, self.model.nodes[leaf]
        shown = 1 if model.is_binary else node.value.index(max(node.value))
        return Rule(
            leaf=leaf,
            where=self.wording.where(leaf),
            n=count(node.n),
            probability=model.probability(leaf),
            prediction=model.prediction(leaf),
            observed=node.observed[shown],
            rule=self.wording.words(leaf),
        )

    def metrics(self) -> dict[str, Record]:
        return {
            part: {
                name: count(score) if name == "n" else score
                for name, score in asdict(scores).items()
                if self.model.is_regression or name not in _REGRESSION_SCORES
            }
            for part, scores in (("holdout", self.holdout), ("train", self.train))
        }

    def records(self) -> list[Record]:
        return [dict(vars(rule)) for rule in self.rules]

    def summary(self) -> Record:
        model = self.model
        return {
            "n": count(model.nodes[0].n),
            "dimensions": model.dimensions,
            "classes": model.kpi.classes,
            "metrics": self.metrics(),
            "split": model.evaluation.split,
            "beats_constant": model.evaluation.beats_constant,
            "calibration": self.bands,
            "skipped": model.skipped,
        }
