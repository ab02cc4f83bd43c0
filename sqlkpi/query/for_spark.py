"""Where Spark would refuse a DuckDB expression, or give another answer."""

import re

from sqlglot import exp
from sqlglot.errors import UnsupportedError

from sqlkpi.query.calls import call
from sqlkpi.query.names import cast, double, literal, when
from sqlkpi.query.rewriting import SHARED_RULES, Rules, is_cast_to_date, is_users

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


def _truncate(node: exp.TimestampTrunc) -> exp.Expr:
    """The result always has a zone here. The idle branch gives it one only if the time has."""
    if is_cast_to_date(node):
        return node
    return when(exp.false(), node.this, cast(node, "TIMESTAMPNTZ"))


def _replace_match(node: exp.RegexpReplace) -> exp.Expr:
    """Spark replaces every match and spells a group $1; DuckDB the first, unless told, and \\1."""
    pattern, replacement = node.expression, node.args.get("replacement")
    flags = node.text("modifiers")
    if not (pattern.is_string and replacement and replacement.is_string) or set(flags) - {"g", "i"}:
        raise UnsupportedError("regexp_replace takes only literal patterns, and the flags g and i")
    is_first_only = "g" not in flags
    sought = f"(?i:{pattern.name})" if "i" in flags else f"(?:{pattern.name})"
    put = re.sub(
        r"\\(\d)", lambda m: f"${int(m[1]) + is_first_only}", replacement.name.replace("$", r"\$")
    )
    if is_first_only:
        if r"\0" in replacement.name:
            raise UnsupportedError(r"regexp_replace takes \0 only with the flag g")
        sought, put = rf"\A((?s:.*?)){sought}", rf"$1{_after_group(put)}"
    return call("REGEXP_REPLACE", node.this, literal(sought), literal(put))


def _after_group(text: str) -> str:
    """A digit straight after $1 would be read as part of the group's number."""
    return f"\\{text}" if text[:1].isdigit() else text


def _quantile(node: exp.PercentileCont | exp.PercentileDisc) -> exp.Expr:
    if not node.expression:
        return node
    order = exp.Order(expressions=[exp.Ordered(this=node.this.copy(), nulls_first=True)])
    return exp.WithinGroup(this=type(node)(this=node.expression.copy()), expression=order)


RULES: Rules = {
    **dict.fromkeys((exp.PercentileCont, exp.PercentileDisc), _quantile),
    exp.Week: lambda node: call("WEEKOFYEAR", node.this),
    exp.RegexpReplace: _replace_match,
    **SHARED_RULES,
    exp.Cast: _cast,
    exp.TimestampTrunc: _truncate,
    exp.AtTimeZone: _at_time_zone,
    exp.Literal: _text,
}
