"""The way to each node of a model, as conditions in the data's own words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from sqlglot import exp

from sqlkpi.query.conditions import value_condition
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import grouped, is_missing, is_present, literal
from sqlkpi.spec.model import Input, TreeModel
from sqlkpi.spec.segment import Range, short_list, value_label


@dataclass(frozen=True)
class Span:
    """What a path leaves of an input: the positions `low <= position < high`."""

    input: int
    low: int
    high: int
    missing: bool = True
    """Whether a missing number comes this way."""


@dataclass(frozen=True)
class Allowed:
    """Some values of a dimension. With `all_but`, every value but these, unseen ones too."""

    values: tuple[object, ...]
    all_but: bool
    missing: bool


class Rules:
    def __init__(self, model: TreeModel) -> None:
        self.model = model
        self._sql, self._words = cache(self._spell), cache(self._say)
        self.paths: list[tuple[Span, ...]] = [()] * len(model.nodes)
        """For each node, a span of each input that is split on above it. The latest is last."""
        for at, node in enumerate(model.nodes):
            if (split := node.split) is None:
                continue
            each = model.inputs[split.input]
            size = (
                len(each.groups) if each.dimension.edges is None else len(each.dimension.edges) + 1
            )
            spans = {span.input: span for span in self.paths[at]}
            span = spans.pop(split.input, Span(split.input, 0, size))
            left = replace(span, high=min(span.high, split.cut))
            right = replace(span, low=max(span.low, split.cut))
            if each.is_number:
                left = replace(left, missing=span.missing and split.missing_left)
                right = replace(right, missing=span.missing and not split.missing_left)
            self.paths[split.left] = (*spans.values(), left)
            self.paths[split.right] = (*spans.values(), right)

    def where(self, node: int) -> str:
        """Selects exactly the node's rows, in any data."""
        return " AND ".join(map(self._sql, self._by_dimension(node))) or "TRUE"

    def words(self, node: int) -> str:
        """For people: long lists are cut short."""
        return "; ".join(map(self._words, self._by_dimension(node))) or "All"

    def last_step(self, node: int) -> str:
        """What sets the node apart from its sibling, for people."""
        return self._words(self._by_dimension(node)[-1]) if self.paths[node] else "All"

    def _by_dimension(self, node: int) -> list[tuple[Span, ...]]:
        found: dict[str, tuple[Span, ...]] = {}
        for span in self.paths[node]:
            name = self.model.inputs[span.input].dimension.name
            found[name] = (*found.pop(name, ()), span)
        return list(found.values())

    def _allowed(self, spans: Sequence[Span]) -> Allowed:
        first, *rest = (_allowed(self.model.inputs[span.input], span) for span in spans)
        for other in rest:
            narrow, wide = (other, first) if first.all_but else (first, other)
            listed = set(wide.values)
            values = [v for v in narrow.values if (v in listed) != wide.all_but]
            if narrow.all_but:
                values += wide.values
            first = Allowed(tuple(values), narrow.all_but, narrow.missing and wide.missing)
        return first

    def _spell(self, spans: tuple[Span, ...]) -> str:
        value = self.model.inputs[spans[0].input].dimension.expression
        allowed = self._allowed(spans)
        if not allowed.values:
            if allowed.all_but == allowed.missing:
                return "TRUE" if allowed.missing else "FALSE"
            return to_sql(is_missing(value) if allowed.missing else is_present(value))
        operand = to_sql(grouped(value))
        if len(allowed.values) > 1:
            # Joined as text: a tree for each of thousands of labels in each rule is too slow.
            listed = ", ".join(map(_literal_sql, allowed.values))
            test = f"{operand} {'NOT IN' if allowed.all_but else 'IN'} ({listed})"
        elif allowed.all_but:
            test = to_sql(exp.NEQ(this=grouped(value), expression=literal(allowed.values[0])))
        else:
            test = to_sql(value_condition(value, allowed.values[0]))
        return f"({test} OR {to_sql(is_missing(value))})" if allowed.missing else test

    def _say(self, spans: tuple[Span, ...]) -> str:
        each = self.model.inputs[spans[0].input]
        name, allowed = each.dimension.name, self._allowed(spans)
        if not allowed.values:
            return f"{name} is {'missing' if allowed.missing else 'present'}"
        had_missing = any(None in group for group in each.groups)
        says_missing = " or missing" if allowed.missing and had_missing else ""
        if each.is_number:
            return f"{name} {allowed.values[0]}{says_missing}"
        values, verb = allowed.values, "not in" if allowed.all_but else "in"
        if allowed.all_but:
            excluded = set(values)
            seen = tuple(v for v in _labels(each.groups) if v not in excluded)
            if 0 < len(seen) <= len(values):
                values, verb = seen, "in"
            else:
                values, says_missing = (*values, *[None] * (had_missing > allowed.missing)), ""
        if len(values) == 1:
            return f"{name} {'=' if verb == 'in' else '≠'} {value_label(values[0])}{says_missing}"
        return f"{name} {verb} ({short_list(values)}){says_missing}"


def _allowed(each: Input, span: Span) -> Allowed:
    if (edges := each.dimension.edges) is not None:
        ends = (None, *edges, None)
        ranges = (Range(ends[span.low], ends[span.high]),) if span.low < span.high else ()
        is_any = ranges == (Range(None, None),)
        return Allowed(() if is_any else ranges, is_any, span.missing)
    missing = next((at for at, group in enumerate(each.groups) if None in group), each.other)
    all_but = span.low <= each.other < span.high
    groups = [g for at, g in enumerate(each.groups) if (span.low <= at < span.high) != all_but]
    return Allowed(tuple(_labels(groups)), all_but, span.low <= missing < span.high)


def _labels(groups: Sequence[Sequence[object]]) -> Iterator[object]:
    return (label for group in groups for label in group if label is not None)


@lru_cache(maxsize=100_000, typed=True)
def _literal_sql(value: object) -> str:
    return to_sql(literal(value))
