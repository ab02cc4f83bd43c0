"""The tree and the trend in the shape that a BI tool wants: plain types, paths and ids."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from sqlkpi.query.conditions import key_label
from sqlkpi.query.names import as_own, cast, double, literal, named, or_zero, own, when
from sqlkpi.query.rollup import ESTIMATE, TREE_COLUMNS, in_tree_order
from sqlkpi.query.steps import Steps
from sqlkpi.query.sums import key_names
from sqlkpi.spec.column import ColumnType, free_names
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.segment import MISSING, segment_label, value_label

NODE_NAMES = ("path", "node_id", "parent_id")
RESERVED = (*TREE_COLUMNS, *NODE_NAMES, "is_other", "made_at")
TREND_COLUMNS = ("period", "n", "kpi", "ci_low", "ci_high")
OTHER = "(other)"

_ID_LENGTH = 16


class Level(NamedTuple):
    """What one dimension adds to a node's path and id. NULL above that dimension's level."""

    label: exp.Expr
    key: exp.Expr
    parent_key: exp.Expr


def level_of(
    position: exp.Expr,
    name: exp.Expr,
    value: exp.Expr,
    *,
    is_range: bool = False,
    is_other: exp.Expr | None = None,
) -> Level:
    def after_name(sign: str, *rest: exp.Expr) -> exp.Expr:
        return _joined(name, literal(sign), *rest)

    text = cast(value, "TEXT")
    shown = when(text.eq(literal("")), literal(value_label("")), text)
    label: exp.Expr = exp.Coalesce(
        this=after_name(" " if is_range else " = ", shown),
        expressions=[after_name(f" = {MISSING}")],
    )
    key = exp.Coalesce(this=after_name("=", text), expressions=[after_name("?")])
    own_key: exp.Expr = key
    if is_other is not None:
        is_folded = is_other.and_(own("depth").eq(position))
        label = when(is_folded, after_name(f" = {OTHER}"), label)
        own_key = when(is_folded, after_name("*"), key)
    return Level(
        when(own("depth") >= position, label),
        when(own("depth") >= position, own_key),
        when(own("depth") > position, key),
    )


def node_names(levels: Sequence[Level]) -> list[exp.Expr]:
    """NODE_NAMES. An id is a hash of the node's segment, so no other row can change it."""
    labels, keys, parent_keys = zip(*levels, strict=True) if levels else ([literal("")],) * 3
    is_root = own("depth").eq(0)
    path = when(is_root, literal(segment_label({})), _listed(labels, literal(", ")))
    names = (path, _hashed(keys), when(own("depth") > 0, _hashed(parent_keys)))
    return list(map(as_own, names, NODE_NAMES))


def dimension_columns(dimensions: Sequence[Dimension]) -> list[str]:
    return free_names([dimension.name for dimension in dimensions], RESERVED)


def estimate_columns(names: Sequence[str] = ESTIMATE, *, is_whole: bool) -> list[exp.Expr]:
    n = or_zero(own("n"))
    size = cast(n, "BIGINT") if is_whole else double(n)
    return [as_own(size, name) if name == "n" else own(name) for name in names]


def node_columns(
    dimensions: Sequence[Dimension],
    values: Sequence[exp.Expr],
    *,
    is_whole: bool,
    is_other: exp.Expr | None = None,
) -> list[exp.Expr]:
    """All of a tree view's columns, given each dimension's value as users see it."""
    levels = [
        level_of(
            literal(at + 1), literal(d.name), value, is_range=d.edges is not None, is_other=is_other
        )
        for at, (d, value) in enumerate(zip(dimensions, values, strict=True))
    ]
    return [
        as_own(cast(own("depth"), "INT"), "depth"),
        *map(named, values, dimension_columns(dimensions)),
        *estimate_columns(is_whole=is_whole),
        *node_names(levels),
    ]


def shown_values(dimensions: Sequence[Dimension]) -> list[exp.Expr]:
    """From `dim_1`, `dim_2`, ... An ENUM or a UUID becomes text, which every client knows."""
    keys = map(own, key_names(len(dimensions)))
    return [
        cast(key, "TEXT") if dimension.type is ColumnType.TEXT else key_label(dimension, key)
        for dimension, key in zip(dimensions, keys, strict=True)
    ]


def tree_view(steps: Steps, dimensions: Sequence[Dimension], *, is_whole: bool) -> exp.Select:
    """From `tree_steps`. `is_whole` says that `n` cannot be a fraction."""
    columns = node_columns(dimensions, shown_values(dimensions), is_whole=is_whole)
    return in_tree_order(steps, columns, len(dimensions))


def trend_view(steps: Steps, *, is_whole: bool) -> exp.Select:
    """From the `tree_steps` of one dimension, the period."""
    estimate = estimate_columns(TREND_COLUMNS[1:], is_whole=is_whole)
    query = in_tree_order(steps, [as_own(own("dim_1"), "period"), *estimate], 1)
    return query.where(own("depth").eq(1), copy=False)


def _joined(first: exp.Expr, *rest: exp.Expr) -> exp.Expr:
    joined = first.copy()
    for part in rest:
        joined = exp.DPipe(this=joined, expression=part.copy())
    return joined


def _listed(parts: Sequence[exp.Expr], separator: exp.Expr) -> exp.Expr:
    """NULLs are left out."""
    return exp.ConcatWs(expressions=[separator, *(p.copy() for p in parts)], coalesce=True)


def _hashed(keys: Sequence[exp.Expr]) -> exp.Expr:
    # ASCII's unit separator: with a printable one, "x/b=y" alone would read as x and then y.
    separator = exp.Chr(expressions=[literal(31)])
    return exp.Left(this=exp.MD5(this=_listed(keys, separator)), expression=literal(_ID_LENGTH))
