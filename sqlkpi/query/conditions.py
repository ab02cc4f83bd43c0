"""Dimensions and segments as SQL."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import first_of, grouped, is_missing, is_present, literal, when
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.segment import Range, Segment


def dimension_key(dimension: Dimension) -> exp.Expr:
    """What to group by: the value, or the position of its range."""
    value, edges = dimension.expression, dimension.edges
    if edges is None:
        return value.copy()
    return when(is_present(value), _position(value, edges, 0))


def _position(value: exp.Expr, edges: Sequence[float], first: int) -> exp.Expr:
    """A binary search, so that many ranges cost few comparisons."""
    if not edges:
        return literal(first)
    middle = len(edges) // 2
    below = exp.LT(this=grouped(value), expression=literal(edges[middle]))
    lower = _position(value, edges[:middle], first)
    upper = _position(value, edges[middle + 1 :], first + middle + 1)
    return exp.Case(ifs=[exp.If(this=below, true=lower)], default=upper)


def key_label(dimension: Dimension, key: exp.Expr) -> exp.Expr:
    """A grouped key as users see it: a range's position becomes its label."""
    if dimension.edges is None:
        return key.copy()
    positions = range(len(dimension.edges) + 1)
    return first_of([(key.eq(at), literal(str(dimension.decode(at)))) for at in positions])


def value_condition(expression: exp.Expr, value: object) -> exp.Expr:
    operand = grouped(expression)
    match value:
        case None:
            return is_missing(expression)
        case Range(None, None):
            return is_present(expression)
        case Range(low, high):
            ends = [(exp.GTE, low), (exp.LT, high)]
            return all_of(
                compare(this=operand.copy(), expression=literal(end))
                for compare, end in ends
                if end is not None
            )
        case tuple():
            plain = [each for each in value if each is not None and not isinstance(each, Range)]
            rest = [each for each in value if each is None or isinstance(each, Range)]
            parts = [value_condition(expression, each) for each in rest]
            if len(plain) > 1:
                parts.insert(0, exp.In(this=operand, expressions=list(map(literal, plain))))
            elif plain:
                parts.insert(0, value_condition(expression, plain[0]))
            return parts[0] if len(parts) == 1 else exp.Paren(this=exp.or_(*parts, copy=False))
        case _:
            return exp.EQ(this=operand, expression=literal(value))


def all_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    joined: exp.Expr | None = None
    for condition in conditions:
        part = (
            exp.Paren(this=condition.copy()) if isinstance(condition, exp.Or) else condition.copy()
        )
        joined = part if joined is None else exp.And(this=joined, expression=part)
    return joined or exp.true()


def segment_condition(segment: Segment, dimensions: Iterable[Dimension]) -> exp.Expr:
    expressions = {dimension.name: dimension.expression for dimension in dimensions}
    return all_of(value_condition(expressions[name], value) for name, value in segment.items())


class WhereWriter:
    """Segments as `where` text. Each condition is spelt once, as a tree repeats them."""

    def __init__(self, dimensions: Iterable[Dimension]) -> None:
        self._expressions = {dimension.name: dimension.expression for dimension in dimensions}
        self._spelt: dict[tuple[str, object], str] = {}

    def __call__(self, segment: Segment) -> str:
        return " AND ".join(map(self._spell, segment.items())) or "TRUE"

    def _spell(self, condition: tuple[str, object]) -> str:
        if condition not in self._spelt:
            name, value = condition
            self._spelt[condition] = to_sql(value_condition(self._expressions[name], value))
        return self._spelt[condition]
