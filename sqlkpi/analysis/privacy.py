"""Which values a result may name once it is handed to others, as a report or a snapshot is.

A value is rare if it has fewer than `min_n` rows, or if all its rows are one visitor's.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from sqlkpi.cells.candidates import names_a_visitor
from sqlkpi.cells.question import Question
from sqlkpi.query.lookups import comparable
from sqlkpi.query.names import as_own, column, literal, own
from sqlkpi.query.parse import columns_in
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import grouped_by, only_visitor
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.model import Input, TreeModel
from sqlkpi.spec.segment import Range, Segment


class _Group(NamedTuple):
    value: object
    n: float
    only_visitor: str | None


class Privacy:
    """Use it while the source is being asked. Each of `visitors` tells whose a row is."""

    def __init__(self, question: Question, min_n: float, visitors: Sequence[exp.Expr]) -> None:
        self.min_n, self.visitors, self._question = min_n, visitors, question
        self._large: dict[exp.Expr, list[_Group]] = {}

    def is_small(self, *sizes: float) -> bool:
        """A group without rows gives nobody away."""
        return any(0 < size < self.min_n for size in sizes)

    def tells_visitors_apart(self, dimension: Dimension) -> bool:
        """Whether it is a visitor's id, or mostly stands for one, as an email address does."""
        if self._is_id(dimension):
            return True
        if not self.visitors or dimension.edges is not None:
            return False
        groups = [g for g in self._large_groups(dimension.expression) if g.value is not None]
        personal = [group for group in groups if group.only_visitor is not None]
        are_several = len({group.only_visitor for group in personal}) > 1
        return are_several and 2 * sum(g.n for g in personal) > sum(g.n for g in groups)

    def hides_lone_visitors(self) -> bool:
        """Not where groups of one row are shown, or where all the rows are one visitor's."""
        if not self.visitors or self.min_n <= 1:
            return False
        reader = self._question.reader
        rows = reader.rows(self.visitors, [self._question.terms["n"]])
        return reader.fetch_one(rows.select(self._only_visitor(rows)))[0] is None

    def segment(self, segment: Segment, stand_in: str, known: Iterable[Dimension] = ()) -> Segment:
        """A segment that is not small itself, with one `stand_in` for a dimension's rare values."""
        dimensions = {each.name: each for each in (*self._question.dimensions, *known)}
        masked = dict(segment)
        for name, value in segment.items():
            # A lone value has at least the segment's rows, so only its visitors can be too few.
            if isinstance(value, tuple) or self.visitors:
                members = value if isinstance(value, tuple) else (value,)
                rare = self._rare(dimensions.get(name) or self._column(name), members)
                if rare:
                    masked[name] = (*(each for each in members if each not in rare), stand_in)
        return masked

    def model(self, model: TreeModel) -> TreeModel:
        """Rare labels get numbers, as rules are worked out from sets of labels."""
        stand_ins: dict[tuple[str, object], str] = {}

        def stand_in(name: str, label: object) -> str:
            return stand_ins.setdefault((name, label), f"(rare value {len(stand_ins) + 1})")

        def masked(each: Input) -> Input:
            labels = [label for group in each.groups for label in group]
            rare = self._rare(self._as_trained(each.dimension), labels)
            groups = (
                (
                    *(label for label in group if label not in rare),
                    *(stand_in(each.dimension.name, label) for label in group if label in rare),
                )
                for group in each.groups
            )
            return replace(each, groups=tuple(groups))

        return replace(model, inputs=tuple(map(masked, model.inputs)))

    def _rare(self, dimension: Dimension | None, values: Iterable[object]) -> set[object]:
        """Without a dimension to count them by, all the values are."""
        named = {value for value in values if value is not None and not isinstance(value, Range)}
        if not named or dimension is None or self._is_id(dimension):
            return named
        groups = self._large_groups(dimension.expression)
        return named - {group.value for group in groups if group.only_visitor is None}

    def _large_groups(self, value: exp.Expr) -> list[_Group]:
        if value not in self._large:
            reader, n = self._question.reader, self._question.terms["n"]
            rows = reader.rows([value, *self.visitors], [n])
            groups = grouped_by(rows, {"label": value}, {"n": n})
            groups.select(as_own(self._only_visitor(rows), "visitor"), copy=False)
            large = exp.select("*").from_(groups.subquery("sized", copy=False), copy=False)
            large.where(own("n") >= literal(self.min_n), copy=False)
            self._large[value] = list(map(_Group._make, reader.engine.fetch(large)))
        return self._large[value]

    def _only_visitor(self, rows: Rows) -> exp.Expr:
        visitors = list(map(rows.value, self.visitors))
        return only_visitor(visitors, rows.term(self._question.terms["n"]))

    def _is_id(self, dimension: Dimension) -> bool:
        is_named_so = dimension.name.casefold().endswith("id") and names_a_visitor(dimension.name)
        return is_named_so or dimension.expression in self.visitors

    def _column(self, name: str) -> Dimension | None:
        reader = self._question.reader
        if name not in reader.names:
            return None
        return Dimension(name, column(name), reader.type_of(column(name)))

    def _as_trained(self, dimension: Dimension) -> Dimension | None:
        """A model may come from another source, whose columns this one lacks."""
        reader = self._question.reader
        is_here = set(columns_in(dimension.expression)) <= set(reader.names)
        is_alike = is_here and reader.type_of(dimension.expression) is dimension.type
        if not is_alike or self._is_id(dimension):
            return None
        return replace(dimension, expression=comparable(dimension))
