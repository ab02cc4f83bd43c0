"""What a query reads: the source's rows, or kept cells that stand for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from sqlkpi.query.conditions import all_of
from sqlkpi.query.names import double, grouped, literal, or_zero, own, when
from sqlkpi.query.parse import is_repeatable

ONE = literal(1)


@dataclass(frozen=True)
class Rows:
    """Callers speak in the source's columns; `value` and `total` say it in the origin's."""

    origin: exp.Table | exp.Subquery
    filters: tuple[exp.Expr, ...] = ()
    weight: exp.Expr | None = None
    """How many rows each of the origin's stands for, in the origin's columns."""
    keys: Mapping[exp.Expr, str] | None = None
    """Kept cells: what they were grouped by, and the column that holds each. Else None."""
    sums: Mapping[exp.Expr, str] = field(default_factory=dict)
    """Kept cells: terms already summed, and the column that holds each."""

    def select(self, *nodes: exp.Expr) -> exp.Select:
        """The nodes become part of the query."""
        query = exp.Select(expressions=list(nodes)).from_(self.origin.copy(), copy=False)
        if self.filters:
            query.where(all_of(map(self.value, self.filters)), copy=False)
        return query

    def value(self, expression: exp.Expr) -> exp.Expr:
        if self.keys is None:
            return expression.copy()
        keys = self.keys
        if expression in keys:
            return own(keys[expression])
        return expression.transform(lambda node: own(keys[node]) if node in keys else node)

    def term(self, term: exp.Expr) -> exp.Expr:
        """What each of the origin's rows adds to the sum of a term."""
        if term in self.sums:
            return own(self.sums[term])
        if self.weight is None:
            return double(self.value(term))
        if term == ONE:
            return double(self.weight)
        return exp.Mul(this=grouped(self.value(term)), expression=double(self.weight))

    def total(self, term: exp.Expr) -> exp.Expr:
        """The weighted sum of a term, as a double."""
        if self.weight is None and (count := _as_count(self.value(term))) is not None:
            return double(count)
        if self.weight is None:
            # A term is a double already, or 0 or 1, which adds up faster as it is.
            total: exp.Expr = double(exp.Sum(this=self.value(term)))
        else:
            total = exp.Sum(this=self.term(term))
        return or_zero(total)

    def covers(self, values: Iterable[exp.Expr], terms: Iterable[exp.Expr] = ()) -> bool:
        needed = [*values, *(term for term in terms if term not in self.sums)]
        return all(map(self._covers, needed))

    def _covers(self, expression: exp.Expr) -> bool:
        if self.keys is None or expression in self.keys:
            return True
        keys = self.keys
        outside = (n for n in expression.walk(prune=keys.__contains__) if n not in keys)
        return not any(isinstance(n, exp.Column) for n in outside) and is_repeatable(expression)


def one_if(condition: exp.Expr) -> exp.Expr:
    return when(condition, literal(1), literal(0))


def _as_count(term: exp.Expr) -> exp.Expr | None:
    """The term's sum as a COUNT, if it is one: engines count much faster than they add."""
    if term == ONE:
        return exp.Count(this=exp.Star())
    test = term.find(exp.Is) if isinstance(term, exp.Case) else None
    if test is None or not isinstance(test.expression, exp.Null):
        return None
    present = exp.Count(this=test.this.copy())
    if term == one_if(test):
        return exp.Count(this=exp.Star()) - present
    return present if term == one_if(exp.Not(this=test.copy())) else None
