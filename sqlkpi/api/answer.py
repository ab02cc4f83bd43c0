"""A result, joined to the ways of showing and saving it."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sqlkpi.errors import UsageError, suggest
from sqlkpi.query.dialects import to_sql
from sqlkpi.render import output, tables
from sqlkpi.render.words import printable
from sqlkpi.results.base import Record, Result

if TYPE_CHECKING:
    from pandas import DataFrame

R = TypeVar("R", bound=Result, covariant=True)


class Answer(Generic[R]):
    """What a verb returns. The keys of `to_dict()` are attributes too, such as `.rows`."""

    def __init__(self, result: R, dialect: str = "duckdb", unshareable: str | None = None) -> None:
        self.result = result
        self._dialect, self._unshareable = dialect, unshareable

    def to_dict(self) -> Record:
        return self.result.to_dict()

    def df(self) -> "DataFrame":
        return tables.as_frame(self.result.table())

    @property
    def sql(self) -> str:
        """SQL that runs as it is on the source's engine, and gives these numbers."""
        return self.to_sql()

    def to_sql(self, dialect: str | None = None) -> str:
        if self._unshareable:
            raise UsageError(
                f"No SQL runs on this source elsewhere: {self._unshareable}. "
                "Put it into a table with `sqlkpi load`, and ask that."
            )
        queries = self.result.queries()
        return ";\n\n".join(to_sql(each, dialect or self._dialect, pretty=True) for each in queries)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write CSV, JSON, Markdown, text, Parquet or xlsx, by the file's extension."""
        output.save(self.result, path)

    @cached_property
    def _whole(self) -> Record:
        return self.to_dict()

    def __getattr__(self, name: str) -> Any:
        if name == "result" or name.startswith("_"):
            raise AttributeError(name)
        if name not in self._whole:
            names = [*self._whole, *(each for each in dir(type(self)) if each[0] != "_")]
            raise AttributeError(f"This result has no {name!r}. {suggest(name, names)}")
        return self._whole[name]

    def __repr__(self) -> str:
        notes = "".join(f"Note: {printable(note)}\n" for note in self.result.notes)
        return (output.formatted(self.result, "table") + notes).rstrip("\n")

    def _repr_html_(self) -> str:
        from sqlkpi.render.html.notebook import as_html

        return as_html(self.result)
