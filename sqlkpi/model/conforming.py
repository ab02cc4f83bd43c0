"""Reads new rows as the model's columns, though a file of them may be typed differently."""

from sqlglot import exp

from sqlkpi.cells.reader import Reader
from sqlkpi.errors import InputError, listing, suggest
from sqlkpi.query.names import cast, column, double, first_of, is_present, literal
from sqlkpi.query.parse import columns_in
from sqlkpi.spec.column import SQL_TYPES, ColumnType, find_name
from sqlkpi.spec.model import TreeModel


def readings_of(model: TreeModel, reader: Reader) -> dict[str, exp.Expr]:
    """For each of the model's columns, an expression over the reader's."""
    found = {}
    for name in model.columns:
        if (match := find_name(name, reader.names)) is None:
            raise InputError(
                f"The model needs the column {name!r}, which {reader.source.label} lacks. "
                f"{suggest(name, reader.names)}"
            )
        found[name] = column(match)
    reader.use(*found.values())
    return {name: _reading(model, name, reader, value) for name, value in found.items()}


def _reading(model: TreeModel, name: str, reader: Reader, value: exp.Expr) -> exp.Expr:
    trained, given = model.columns[name], reader.type_of(value)
    if trained is given or (trained.is_number and given.is_number):
        return value
    if (trained, given) == (ColumnType.TIMESTAMP, ColumnType.DATE):
        return cast(value, SQL_TYPES[trained])
    if trained.is_number and given is ColumnType.BOOLEAN:
        return cast(value, "INT")
    if trained is ColumnType.TEXT and given is ColumnType.INTEGER:
        return cast(value, "TEXT")
    if trained is ColumnType.TEXT and (spelt := _as_labels(model, name, value, given)):
        return spelt
    reading: exp.Expr = cast(exp.Null(), SQL_TYPES.get(trained, "TEXT"))
    misfit = is_present(value)
    if trained is ColumnType.BOOLEAN and given.is_number:
        reading, misfit = exp.Paren(this=value.eq(1)), value.isin(0, 1).not_()
    elif trained is ColumnType.DATE and given is ColumnType.TIMESTAMP:
        reading = cast(value, "DATE")
        misfit = value.neq(cast(reading, "TIMESTAMPNTZ"))
    examples = reader.source_rows(value).select(value.copy()).where(misfit).distinct().limit(1000)
    if found := reader.engine.fetch(examples):
        # Text that is no number comes first, as it is what made the column text.
        shown = sorted((str(row[0]) for row in found), key=lambda v: (_number(v) is not None, v))
        way_out = f", or read them with --text {name}" if trained is ColumnType.TEXT else ""
        raise InputError(
            f"{name} was {trained.value} when the model was trained, but is {given.value} in "
            f"{reader.source.label}, with values such as {listing(map(repr, shown[:3]))}. "
            f"Correct those{way_out}."
        )
    return reading


def _as_labels(model: TreeModel, name: str, value: exp.Expr, given: ColumnType) -> exp.Expr | None:
    """Labels that were read as numbers or truth values, in their spelling from training."""
    inputs = [i for i in model.inputs if name in columns_in(i.dimension.expression)]
    if not all(isinstance(each.dimension.expression, exp.Column) for each in inputs):
        return None
    labels = {str(v) for each in inputs for group in each.groups for v in group if v is not None}
    meant: dict[str, object]
    if given is ColumnType.BOOLEAN:
        meant = {v: v.lower() == "true" for v in labels if v.lower() in ("true", "false")}
    elif given.is_number:
        meant, value = {v: _number(v) for v in labels if _number(v) is not None}, double(value)
    else:
        return None
    if len(set(meant.values())) < len(meant):
        return None
    tests = [(value.eq(literal(meant[label])), literal(label)) for label in sorted(meant)]
    return first_of(tests, cast(value, "TEXT")) if tests else cast(value, "TEXT")


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
