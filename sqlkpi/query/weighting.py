"""Rewrites an aggregate that does not add up, so that it respects `--weight`."""

from sqlglot import exp

from sqlkpi.errors import UsageError
from sqlkpi.query.names import grouped, is_present
from sqlkpi.query.rows import ONE, one_if

_UNMOVED_BY_WEIGHT = (exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr, exp.ApproxDistinct)


def weighted(aggregate: exp.Expr, weight: exp.Expr) -> exp.Expr:
    """The aggregate as if each row were there `weight` times."""

    def total(term: exp.Expr) -> exp.Expr:
        return exp.Sum(this=grouped(term) * weight)

    def reweigh(node: exp.Expr) -> exp.Expr:
        argument = node.args.get("this")
        if not isinstance(node, exp.AggFunc | exp.Anonymous):
            return node
        if isinstance(node, _UNMOVED_BY_WEIGHT) or isinstance(argument, exp.Distinct):
            return node
        if isinstance(node, exp.Sum):
            return total(node.this)
        if isinstance(node, exp.Count):
            counts_all = argument is None or isinstance(argument, exp.Star)
            return total(ONE if counts_all else one_if(is_present(node.this)))
        if isinstance(node, exp.Avg) and not isinstance(node.parent, exp.Filter):
            return exp.paren(total(node.this) / total(one_if(is_present(node.this))))
        name = node.name if isinstance(node, exp.Anonymous) else node.key
        raise UsageError(
            f"{name}() cannot take --weight into account. "
            "Use sums, counts and means, or drop --weight."
        )

    return aggregate.transform(reweigh)
