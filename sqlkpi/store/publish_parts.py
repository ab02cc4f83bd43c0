"""A view or table that is ready to be stored, with the words that describe it in the catalog."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from sqlkpi.engines.base import OWN_MARK
from sqlkpi.query import names
from sqlkpi.store.database import Database

_COLUMNS = {
    "depth": "How many dimensions are split on; 0 is everything. Up to it NULL is a missing "
    "value, and past it a subtotal. Filter on it before adding rows up.",
    "n": "Rows that have an outcome, with weights summed; trials, for a ratio that is a rate.",
    "kpi": "The KPI. A rate is a fraction. Do not add or average it over rows.",
    "ci_low": "The low end of the KPI's 95% interval.",
    "ci_high": "The high end of the KPI's 95% interval.",
    "share": "n over the parent's n.",
    "lift": "The KPI over the KPI of all rows.",
    "entropy": "The outcome's entropy in bits, for a rate.",
    "path": "The node's segment in words.",
    "node_id": "The same for the same segment, on every run.",
    "parent_id": "The parent's node_id; NULL for the root.",
    "is_other": "Whether the node stands for siblings that are too small to be named.",
    "dimension": "What the rows are split by.",
    "n_values": "How many values it has. Missing counts as one.",
    "gain": "The entropy it removes, in bits; for a numeric KPI, the variance.",
    "gain_ratio": "The gain over the entropy of the dimension's own values.",
    "adjusted_gain": "The gain on rows that were left out. Ids and noise score about 0 or less.",
    "period": "The period's first day; NULL for rows without a time.",
    "rank": "1 for the largest finding.",
    "segment": "The segment in words.",
    "where": "The SQL condition that selects these rows; NULL if it would name a rare value.",
    "impact": "n x (the KPI - the KPI of all rows).",
    "p_value": "How often noise would give such a finding, allowing for the search.",
    "kind": "rate: the segment's KPI changed. mix: its share of the rows did.",
    "effect": "How much of the whole change it accounts for, in the KPI's units.",
    "kpi_before": "The segment's KPI in the earlier period.",
    "kpi_after": "The segment's KPI in the later period.",
    "share_before": "The segment's share of all rows in the earlier period.",
    "share_after": "The segment's share of all rows in the later period.",
    "period_before": "The earlier period.",
    "period_after": "The later period.",
    "before": "The KPI of all rows in the earlier period.",
    "after": "The KPI of all rows in the later period.",
    "unexplained": "What the effects together leave of after - before.",
    "probability": "The model's probability of the predicted outcome, or of the positive one.",
    "prediction": "The outcome that the model predicts.",
    "leaf": "The model's rule that applies.",
    "observed": "The rate or mean in the leaf's own rows, before it is drawn to its parent's.",
    "rule": "The leaf's condition in words, with long lists cut short.",
    "part": "holdout: on rows kept out of training. train: on the rows it was fitted to.",
    "made_at": "When this was worked out, in UTC.",
}


@dataclass(frozen=True)
class Part:
    suffix: str
    """It is stored as <name>_<suffix>."""
    query: exp.Select
    about: str
    is_view: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    """Comments for the columns that are the user's, or that mean something else here."""

    def column_comments(self) -> dict[str, str]:
        return {
            name: self.columns.get(name) or _COLUMNS.get(name, self.about)
            for name in self.query.named_selects
        }


def put_part(database: Database, name: str, part: Part) -> None:
    stored = f"{name}_{part.suffix}"
    database.put(stored, part.query, part.about, view=part.is_view)
    # Spark cannot comment on a view's columns afterwards.
    if database.engine.dialect != "spark":
        for statement in _column_comments(stored, part):
            database.engine.execute(statement)


def statements(name: str, part: Part) -> list[exp.Expr]:
    """For someone who will run them by hand. They replace nothing."""
    stored, kind = f"{name}_{part.suffix}", "VIEW" if part.is_view else "TABLE"
    marked = names.literal(f"{part.about} {OWN_MARK}")
    return [
        exp.Create(this=names.table(stored), kind=kind, expression=part.query.copy()),
        exp.Comment(this=names.table(stored), kind=kind, expression=marked),
        *_column_comments(stored, part),
    ]


def _column_comments(stored: str, part: Part) -> list[exp.Expr]:
    return [
        exp.Comment(this=names.column(name, stored), kind="COLUMN", expression=names.literal(text))
        for name, text in part.column_comments().items()
    ]
