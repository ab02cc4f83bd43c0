"""Where Spark would refuse a DuckDB expression, or give another answer."""

from sqlglot import exp

from sqlkpi.query.names import cast, double, literal
from sqlkpi.query.rewriting import SHARED_RULES, Rules, call, is_users

_WHOLE = (exp.Predicate, exp.Connector, exp.Not, exp.Round, exp.Floor, exp.Ceil, exp.Count)


def _cast(node: exp.Cast) -> exp.Expr:
    """Spark cuts off a fraction that the other engines round."""
    value = node.this
    if isinstance(value.unnest(), _WHOLE) or not is_users(value):
        return node
    if node.to.is_type(exp.DType.BIGINT):
        node.set("this", cast(value, "DECIMAL(19, 0)"))
    elif node.to.is_type(exp.DType.INT, exp.DType.SMALLINT, exp.DType.TINYINT):
        node.set("this", call("RINT", double(value)))
    return node


def _at_time_zone(node: exp.AtTimeZone) -> exp.Expr:
    """An instant's wall-clock time, in a form that the session's own zone cannot move."""
    if isinstance(_around(node), exp.AtTimeZone):
        return node
    zone, time = node.args["zone"], node.this.unnest()
    if isinstance(time, exp.AtTimeZone):
        # `time AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin'`, for a time without a zone.
        return call("CONVERT_TIMEZONE", time.args["zone"], zone, time.this)
    epoch = cast(literal("1970-01-01"), "TIMESTAMPNTZ")
    in_utc = call("TIMESTAMPADD", exp.var("MICROSECOND"), call("UNIX_MICROS", time), epoch)
    return call("CONVERT_TIMEZONE", literal("UTC"), zone, in_utc)


def _around(node: exp.Expr) -> exp.Expr | None:
    outer = node.parent
    while isinstance(outer, exp.Paren):
        outer = outer.parent
    return outer


def _text(node: exp.Literal) -> exp.Expr:
    """Spark erases `${x}` from a statement. Literals side by side are read as one."""
    if not node.is_string or "${" not in node.name:
        return node
    first, *rest = node.name.split("${")
    pieces = [first, *(f"{{{piece}" for piece in rest)]
    spelt = [
        literal(piece + "$" * (at < len(rest))).sql("spark") for at, piece in enumerate(pieces)
    ]
    return exp.Var(this=" ".join(spelt))


RULES: Rules = {
    **SHARED_RULES,
    exp.Cast: _cast,
    exp.AtTimeZone: _at_time_zone,
    exp.Literal: _text,
}
