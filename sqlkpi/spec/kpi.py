"""The number being asked about."""

from dataclasses import dataclass
from enum import Enum

from sqlglot import exp

from sqlkpi.errors import UsageError, listing


class KpiKind(Enum):
    RATE = "rate"
    MEAN = "mean"
    RATIO = "ratio"
    SUM = "sum"
    AGGREGATE = "aggregate"
    """One that does not add up, such as a distinct count or a median."""
    CLASSES = "set of classes"


@dataclass(frozen=True)
class Kpi:
    text: str
    kind: KpiKind
    outcome: exp.Expr
    """Each row's 0 or 1, number, numerator or class. For an AGGREGATE, the whole expression."""
    base: exp.Expr | None = None
    """Each row's denominator in a ratio of sums: its trials, when the ratio is a rate."""
    classes: tuple[object, ...] = ()
    """The outcome's values as the data spells them. For a rate: negative, then positive."""
    centre: float = 0.0
    """Taken off a mean's rows before squaring, so that a large offset cannot drown the spread."""

    def require(self, verb: str, *kinds: KpiKind) -> None:
        """Refuse, with the way out, unless `verb` can serve this KPI exactly."""
        if self.kind in kinds:
            return
        if self.kind is KpiKind.CLASSES:
            example = exp.EQ(this=self.outcome.copy(), expression=exp.convert(self.classes[0]))
            raise UsageError(
                f"{self.text} holds classes ({listing(self.classes)}), and {verb} needs a number. "
                f"Say which one counts, as in --kpi {_for_shell(example.sql('duckdb'))}"
            )
        served = " or ".join(", ".join(f"a {kind.value}" for kind in kinds).rsplit(", ", 1))
        what = f"a {self.kind.value}"
        if self.kind is KpiKind.AGGREGATE:
            what = "an aggregate that does not add up"
        raise UsageError(
            f"{verb} needs {served}, and {self.text} is {what}. "
            "Name a column for its rate or mean, or use tree with --by."
        )


def _for_shell(text: str) -> str:
    return '"' + "".join(f"\\{c}" if c in '"\\$`' else c for c in text) + '"'
