"""What sqlkpi asks of an engine."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from sqlglot import exp

from sqlkpi.spec.column import Column

if TYPE_CHECKING:
    from numpy.typing import NDArray

Row = tuple[Any, ...]

OWN_MARK = "[sqlkpi]"
"""Ends the COMMENT of each table and view that sqlkpi derives, to tell them from the user's."""


@dataclass(frozen=True)
class EngineOptions:
    memory_limit: str | None = None
    threads: int | None = None
    wait: float = 30.0
    """Seconds to wait for a locked database."""


class Engine(Protocol):
    """Driver errors never escape: each becomes a `sqlkpi.Error`. Ctrl-C stops the query."""

    dialect: str
    is_columnar: bool
    """Whether it counts a kept table at no cost, and gives any result as arrays."""
    keeps_many_cells: bool
    """Whether `keep` is worth asking for cells that grow with the source, such as a visitor's."""

    def fetch(self, query: exp.Expr) -> list[Row]:
        """The rows, as plain Python values."""

    def arrays(self, query: exp.Expr) -> list["NDArray[Any]"]:
        """The columns of a result of numbers. A columnar engine also gives text, and masks NULL."""

    def describe(self, query: exp.Query) -> list[Column]:
        """The result's columns, without running the query."""

    def keep(self, query: exp.Query) -> exp.Table | None:
        """Hold the result in the engine for later queries, or None where that is not allowed."""

    def release(self, kept: exp.Table) -> None: ...

    def execute(self, statement: exp.Expr) -> None: ...

    def transaction(self) -> AbstractContextManager[None]: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class ListedTable:
    schema: str | None
    name: str
    is_view: bool
    comment: str
    is_visible: bool
    """Whether its name alone finds it."""


@dataclass(frozen=True)
class StoredObject:
    name: str
    is_view: bool
    comment: str

    @property
    def is_own(self) -> bool:
        """By its comment, which goes when a user replaces it with one of their own."""
        return self.comment.endswith(OWN_MARK)

    @property
    def kind(self) -> str:
        return "VIEW" if self.is_view else "TABLE"


class Catalog(Protocol):
    """The tables and views of an engine's current schema. Change them inside a transaction."""

    def find(self, name: str) -> StoredObject | None:
        """In any letter case."""

    def put(self, new: StoredObject, query: exp.Query, earlier: StoredObject | None) -> None: ...

    def drop(self, found: StoredObject) -> None: ...
