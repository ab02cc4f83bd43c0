"""Keeps values that few rows have, or one visitor alone, out of stored results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from sqlglot import exp

from sqlkpi.analysis import estimates
from sqlkpi.analysis.folding import fold
from sqlkpi.analysis.tree import MEASURABLE, Pruning, grow
from sqlkpi.cells.candidates import find_candidates
from sqlkpi.cells.question import Question
from sqlkpi.query.conditions import value_condition
from sqlkpi.query.lookups import comparable
from sqlkpi.query.names import cast, column, when
from sqlkpi.query.parse import columns_in
from sqlkpi.query.rows import ONE, one_if
from sqlkpi.query.views import OTHER
from sqlkpi.results.base import Record
from sqlkpi.results.model import Trained
from sqlkpi.results.tree import Node
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.spec.model import Input
from sqlkpi.spec.segment import Range, Segment

_SIZES = ("n", "n_before", "n_after")


class Guard:
    """With `min_n` of 1 or less it holds nothing back. Use it while the source is being asked."""

    def __init__(self, question: Question, min_n: float) -> None:
        self._question, self._min_n = question, min_n if min_n > 1 else 0

    def nodes(self, question: Question) -> Sequence[Node]:
        """The tree, with each node's small children folded into one."""
        personal = self._personal(question)
        if not personal:
            return grow(question, Pruning(min_n=self._min_n)).nodes
        sized = [
            node._replace(n=0) if _frozen(node.segment) in personal else node
            for node in grow(question, Pruning(min_n=0)).nodes
        ]
        return fold(sized, lambda parts, _: estimates.from_rows(question, parts), None, self._min_n)

    def findings(self, records: Sequence[Record], known: Iterable[Dimension] = ()) -> list[Record]:
        """Without the small ones, and with "(other)" for each rare value in a list."""
        if not self._min_n:
            return list(records)
        large = [r for r in records if not any(0 < r.get(size, 0) < self._min_n for size in _SIZES)]
        dimensions = self._dimensions(known)
        large = [record for record in large if record["segment"].keys() <= dimensions.keys()]
        named: dict[str, set[object]] = {}
        for name, value in (each for record in large for each in record["segment"].items()):
            named.setdefault(name, set()).update(_members(value))
        rare = {name: self._rare(dimensions[name], values) for name, values in named.items()}
        kept = []
        for record in large:
            segment = {name: _masked(v, rare[name]) for name, v in record["segment"].items()}
            if segment == record["segment"]:
                kept.append(record)
            elif (OTHER,) not in segment.values():
                # No condition selects these rows without naming the rare values.
                kept.append(record | {"segment": segment, "where": None})
        return kept

    def rules(self, trained: Trained) -> list[Record]:
        """As `findings`, for a model's leaves."""
        inputs = tuple(map(self._without_rare_labels, trained.model.inputs))
        masked = replace(trained, model=replace(trained.model, inputs=inputs))
        return [
            rule if rule["where"] == exact["where"] else rule | {"where": None}
            for rule, exact in zip(masked.records(), trained.records(), strict=True)
            if rule["n"] >= self._min_n
        ]

    def _without_rare_labels(self, each: Input) -> Input:
        if each.is_number or not self._min_n:
            return each
        rare = {label for group in each.groups for label in group if label is not None}
        reader, dimension = self._question.reader, each.dimension
        is_here = set(columns_in(dimension.expression)) <= set(reader.names)
        if is_here and reader.type_of(dimension.expression) is dimension.type:
            rare = self._rare(replace(dimension, expression=comparable(dimension)), rare)
        groups = (_masked(group, rare, f"(other {at + 1})") for at, group in enumerate(each.groups))
        return replace(each, groups=tuple(map(_members, groups)))

    def _rare(self, dimension: Dimension, values: Iterable[object]) -> set[object]:
        """Those of the values that must not be named."""
        plain = {value for value in values if value is not None and not isinstance(value, Range)}
        if not plain or not self._min_n:
            return set()
        is_named = value_condition(dimension.expression, tuple(sorted(plain, key=str)))
        only = replace(dimension, expression=when(is_named, dimension.expression), edges=None)
        question = self._question.about([only])
        if question.kpi.kind not in MEASURABLE:
            question = replace(question, kpi=Kpi("count(*)", KpiKind.SUM, ONE))
        shown = (node for node in self.nodes(question) if node.depth and not node.is_other)
        return plain - {node.segment[only.name] for node in shown}

    def _dimensions(self, known: Iterable[Dimension]) -> Mapping[str, Dimension]:
        return {each.name: each for each in (*self._question.dimensions, *known)}

    def _personal(self, question: Question) -> set[tuple[object, ...]]:
        """The segments whose rows are all one visitor's."""
        if not self._min_n or not self._visitors:
            return set()
        is_one = exp.or_(
            *(
                exp.Min(this=cast(visitor, "TEXT"))
                .eq(exp.Max(this=cast(visitor, "TEXT")))
                .and_(exp.Count(this=visitor.copy()).eq(exp.Count(this=exp.Star())))
                for visitor in self._visitors
            )
        )
        kpi = Kpi("one visitor", KpiKind.AGGREGATE, one_if(is_one))
        asked = replace(question, kpi=kpi, form=replace(question.form, outcome=is_one, base=None))
        nodes = grow(asked, Pruning(min_n=0)).nodes
        return {_frozen(node.segment) for node in nodes if node.depth and node.kpi}

    @cached_property
    def _visitors(self) -> list[exp.Expr]:
        question = self._question
        found = find_candidates(question.reader, (), question.terms["n"])
        named = [column(each.column) for each in found.skipped if "visitor" in each.reason]
        return list(dict.fromkeys([*named, *([question.unit] if question.unit else [])]))


def _members(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else (value,)


def _masked(value: object, rare: set[object], stand_in: str = OTHER) -> object:
    common = tuple(each for each in _members(value) if each not in rare)
    return value if len(common) == len(_members(value)) else (*common, stand_in)


def _frozen(segment: Segment) -> tuple[object, ...]:
    return tuple(segment.items())
