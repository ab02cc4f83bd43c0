"""A GROUP BY over text, said with ENUMs of the labels that are expected.

DuckDB looks up a stored dictionary once rather than each row, and then counts into an array rather
than a hash table. That takes about half the time.
"""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlkpi.query.calls import call
from sqlkpi.query.names import as_own, cast, is_missing, literal, own, when
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import Terms, grouped_by

Labels = Mapping[exp.Expr, Sequence[str | None]]
"""Some of the values of each text column. None is a missing one."""


def grouped_by_enums(rows: Rows, keys: Terms, terms: Terms, labels: Labels) -> exp.Select:
    """As `grouped_by`, but the sums are NULL in the cells that hold rows with another label."""
    listed = {name: labels[key] for name, key in keys.items() if key in labels}
    coded = {**keys, **{name: _as_enum(keys[name], each) for name, each in listed.items()}}
    is_unlisted = exp.or_(*(is_missing(own(name)) for name in listed), copy=False)
    shown = [
        *(as_own(_label(own(n), listed[n]), n) if n in listed else own(n) for n in keys),
        *(as_own(when(is_unlisted, exp.Null(), own(name)), name) for name in terms),
    ]
    cells = grouped_by(rows, coded, terms).subquery("coded", copy=False)
    return exp.Select(expressions=shown).from_(cells, copy=False)


def has_other_label(labels: Labels) -> exp.Expr:
    return exp.or_(*map(is_missing, map(_place, labels, labels.values())), copy=False)


def _place(text: exp.Expr, labels: Sequence[str | None]) -> exp.Expr:
    """From 1. It finds a missing value too, where that is listed."""
    return call("list_position", list(labels), text)


def _as_enum(text: exp.Expr, labels: Sequence[str | None]) -> exp.Expr:
    """By way of the place, as each cast that fails searches for the nearest label to suggest."""
    places = [literal(str(at + 1)) for at in range(len(labels))]
    enum = exp.DataType(this=exp.DType.ENUM, expressions=places)
    return exp.TryCast(this=cast(_place(text, labels), "TEXT"), to=enum)


def _label(enum: exp.Expr, labels: Sequence[str | None]) -> exp.Expr:
    return call("list_extract", list(labels), call("enum_code", enum) + 1)
