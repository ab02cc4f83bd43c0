"""Takes out of stored results what `analysis.privacy` says they may not show."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi.analysis import estimates
from sqlkpi.analysis.folding import fold
from sqlkpi.analysis.privacy import Privacy
from sqlkpi.analysis.tree import Pruning, grow
from sqlkpi.cells.candidates import find_candidates
from sqlkpi.cells.question import Question
from sqlkpi.query.names import column, is_present
from sqlkpi.query.rows import one_if
from sqlkpi.query.sums import only_visitor
from sqlkpi.query.views import OTHER
from sqlkpi.results.base import Record
from sqlkpi.results.model import Trained
from sqlkpi.results.tree import Node
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import Kpi, KpiKind

_SIZES = ("n", "n_before", "n_after")


class Guard:
    """With `min_n` of 1 or less it holds nothing back. Use it while the source is being asked."""

    def __init__(self, question: Question, min_n: float) -> None:
        self._privacy = Privacy(question, min_n, _visitors(question)) if min_n > 1 else None

    def nodes(self, question: Question) -> Sequence[Node]:
        """The tree, with each node's small children folded into one."""
        if (privacy := self._privacy) is None:
            return grow(question, Pruning(min_n=0)).nodes
        personal = _personal(question, privacy.visitors)
        if not personal:
            return grow(question, Pruning(min_n=privacy.min_n)).nodes
        sized = [
            node._replace(n=0) if tuple(node.segment.items()) in personal else node
            for node in grow(question, Pruning(min_n=0)).nodes
        ]
        return fold(
            sized, lambda parts, _: estimates.from_rows(question, parts), None, privacy.min_n
        )

    def findings(self, records: Sequence[Record], known: Sequence[Dimension] = ()) -> list[Record]:
        """Without the small ones, and with "(other)" for the rare values in a list."""
        if (privacy := self._privacy) is None:
            return list(records)
        kept = []
        for record in records:
            if privacy.is_small(*(record.get(size, 0) for size in _SIZES)):
                continue
            segment = privacy.segment(record["segment"], OTHER, known)
            if segment == record["segment"]:
                kept.append(record)
            elif (OTHER,) not in segment.values():
                # No condition selects these rows without naming the rare values.
                kept.append(record | {"segment": segment, "where": None})
        return kept

    def rules(self, trained: Trained) -> list[Record]:
        """As `findings`, for a model's leaves."""
        if (privacy := self._privacy) is None:
            return trained.records()
        masked = replace(trained, model=privacy.model(trained.model))
        return [
            rule if rule["where"] == exact["where"] else rule | {"where": None}
            for rule, exact in zip(masked.records(), trained.records(), strict=True)
            if not privacy.is_small(rule["n"])
        ]


def _visitors(question: Question) -> list[exp.Expr]:
    found = find_candidates(question.reader, (), question.terms["n"])
    named = [column(each.column) for each in found.skipped if "visitor" in each.reason]
    return list(dict.fromkeys([*named, *([question.unit] if question.unit else [])]))


def _personal(question: Question, visitors: Sequence[exp.Expr]) -> set[tuple[object, ...]]:
    """The tree's segments whose rows are all one visitor's."""
    if not visitors:
        return set()
    is_one = is_present(only_visitor(visitors, question.terms["n"]))
    kpi = Kpi("one visitor", KpiKind.AGGREGATE, one_if(is_one))
    asked = replace(question, kpi=kpi, form=replace(question.form, outcome=is_one, base=None))
    nodes = grow(asked, Pruning(min_n=0)).nodes
    return {tuple(node.segment.items()) for node in nodes if node.depth and node.kpi}
