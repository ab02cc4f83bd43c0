"""A column's name and the little that sqlkpi needs to know of its type."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

from sqlkpi.errors import UsageError, listing, suggest


class ColumnType(Enum):
    BOOLEAN = "boolean"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIMESTAMPTZ = "timestamp with a zone"
    NESTED = "nested"
    OTHER = "other"

    @property
    def is_number(self) -> bool:
        return self in (ColumnType.INTEGER, ColumnType.DECIMAL, ColumnType.FLOAT)

    @property
    def is_time(self) -> bool:
        return self in (ColumnType.DATE, ColumnType.TIMESTAMP, ColumnType.TIMESTAMPTZ)


SQL_TYPES = {
    ColumnType.BOOLEAN: "BOOLEAN",
    ColumnType.INTEGER: "BIGINT",
    ColumnType.DECIMAL: "DOUBLE",
    ColumnType.FLOAT: "DOUBLE",
    ColumnType.TEXT: "VARCHAR",
    ColumnType.DATE: "DATE",
    ColumnType.TIMESTAMP: "TIMESTAMP",
    ColumnType.TIMESTAMPTZ: "TIMESTAMP WITH TIME ZONE",
}
"""What holds a plain type's values where no column says more, as DuckDB spells it."""


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    sql_type: str = ""
    """The engine's own spelling of the type."""
    fields: tuple["Column", ...] = ()
    """The members of a struct."""


def find_name(text: str, names: Collection[str]) -> str | None:
    """The name that `text` means: itself, else the one equal to it but for case and spaces."""
    if text in names:
        return text
    matches = [name for name in names if name.strip().casefold() == text.strip().casefold()]
    if len(matches) > 1:
        raise UsageError(f"{text!r} could mean {listing(map(repr, matches))}. Spell it exactly.")
    return matches[0] if matches else None


def require_name(text: str, names: Collection[str], what: str = "column") -> str:
    name = find_name(text, names)
    if name is None:
        raise UsageError(f"There is no {what} {text!r}. {suggest(text, names)}")
    return name


def words_of(name: str) -> list[str]:
    """`PassengerId`, `passenger_id` and `passenger ID` all give passenger, id."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())


def names_a_label(name: str) -> bool:
    """Whether numbers under this name are labels, which have no order and are never cut."""
    return words_of(name)[-1:] in (["id"], ["code"])


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, with `_` appended until it differs from all of `taken`, in any letter case."""
    folded = {other.casefold() for other in taken}
    while name.casefold() in folded:
        name += "_"
    return name


def free_names(names: Collection[str], reserved: Collection[str]) -> list[str]:
    """Users' names beside output columns: the output keeps its name, the user's gives way."""
    taken = [*reserved, *names]
    folded = {name.casefold() for name in reserved}
    freed = []
    for name in names:
        freed.append(free_name(name, taken) if name.casefold() in folded else name)
        taken.append(freed[-1])
    return freed
