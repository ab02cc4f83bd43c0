"""What every result has, and the plain forms it takes."""

import datetime as dt
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar

from sqlglot import exp

from sqlkpi.garbage import seldom_collected
from sqlkpi.spec.column import free_names
from sqlkpi.spec.kpi import Kpi
from sqlkpi.spec.segment import Range, value_label

Record = dict[str, Any]


class Columns(Sequence[Sequence[Any]]):
    """Rows held as tuples or masked arrays, so that a DataFrame need never make the rows."""

    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, at: Any) -> Any:
        return self._rows[at]

    def __iter__(self) -> Iterator[Sequence[Any]]:
        return iter(self._rows)

    @cached_property
    def _rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*map(as_values, self.columns), strict=True))


def as_values(column: Any) -> Sequence[Any]:
    """Plain Python values, with None where an array is masked."""
    values: Sequence[Any] = column if isinstance(column, tuple) else column.tolist()
    return values


@dataclass(frozen=True)
class Table:
    names: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True, kw_only=True)
class Result:
    verb: ClassVar[str]
    """Also names the module of `render.terminal` that draws it."""
    fields: ClassVar[tuple[str, ...]]
    """The keys of a record, in order."""

    kpi: Kpi
    notes: tuple[str, ...] = ()
    queries: Callable[[], Sequence[exp.Expr]] = tuple
    """SQL over the source itself that gives the same numbers. Built only when asked for."""

    def records(self) -> list[Record]:
        raise NotImplementedError

    def summary(self) -> Record:
        """What stands beside the rows."""
        return {}

    @seldom_collected()
    def to_dict(self) -> Record:
        about = {"kpi": self.kpi.text, "kpi_kind": self.kpi.kind.name.lower()}
        whole = {**about, **self.summary(), "rows": self.records(), "notes": self.notes}
        return {key: plain(value) for key, value in whole.items()}

    def table(self) -> Table:
        return spread(self.records(), self.fields)


def spread(
    records: Sequence[Record], fields: Sequence[str], dimensions: Sequence[str] = ()
) -> Table:
    """The records, with `segment` as one column for each dimension."""
    if "segment" not in fields:
        return Table(fields, [[record[field] for field in fields] for record in records])
    used = dict.fromkeys([*dimensions, *(name for r in records for name in r["segment"])])
    at = list(fields).index("segment")
    before, after = fields[:at], fields[at + 1 :]
    rows = [
        [
            *(record[field] for field in before),
            *(as_cell(record["segment"].get(name)) for name in used),
            *(record[field] for field in after),
        ]
        for record in records
    ]
    return Table([*before, *free_names(used, [*before, *after]), *after], rows)


def as_cell(value: object) -> object:
    return value_label(value) if isinstance(value, Range | tuple) else value


def count(n: float | None) -> float:
    """A whole number of rows as an int. Only fractional weights give anything else."""
    return int(n or 0) if not n or float(n).is_integer() else n


def plain(value: Any) -> Any:
    """The value as JSON holds it. An undefined number is None."""
    match value:
        case float():
            return float(value) if math.isfinite(value) else None
        case None | str() | int():
            return value
        case Mapping():
            return {key: plain(each) for key, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
        case Decimal():
            return int(value) if value.is_finite() and value == int(value) else plain(float(value))
        case dt.date() | dt.time():
            return value.isoformat()
        case _ if is_dataclass(value) and not isinstance(value, type):
            return plain(asdict(value))
        case _:
            return str(value)
