"""Some of the source's own rows."""

from dataclasses import dataclass

from sqlkpi.results.base import Record, Result, Table


@dataclass(frozen=True, kw_only=True)
class Records(Result):
    verb = "records"

    found: Table

    def records(self) -> list[Record]:
        return [dict(zip(self.found.names, row, strict=True)) for row in self.found.rows]

    def table(self) -> Table:
        return self.found
