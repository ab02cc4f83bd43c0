"""What every source offers: its columns as one typed relation."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Protocol

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.query.names import own
from sqlkpi.spec.column import Column

COPIES = "_sqlkpi_copies"
"""In a tally, how many of the source's rows a row stands for."""
SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class Relation:
    query: exp.Select
    """Every row, in order, with the columns that were asked for. It needs nothing temporary
    (but see `unshareable`), so it can be printed or made a view. NaN reads as NULL."""
    columns: Mapping[str, Column]
    tally: exp.Select | None = None
    """A quicker stand-in for `query` that the source holds: the same columns and COPIES."""
    problems: Mapping[str, str] = field(default_factory=dict)
    """Columns left as text because they cannot be typed, with the message for whoever uses one."""
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """What the user should know, by column. Notes on the whole source are under the empty name."""
    unshareable: str | None = None
    """Why `query` runs only in this process, so that it can be neither printed nor made a view."""
    follows_new_files: bool = True
    """False where `query` lists today's files, as a glob could misread those that come later."""
    is_read_from_text: bool = False
    samples: Callable[[int], Sequence[exp.Select]] | None = None
    """Given the number of rows: SAMPLE_ROWS from the start of `query`, then perhaps from its end.
    None unless those and that number cost next to nothing."""
    recorded_ends: Callable[[str], exp.Select] | None = None
    """A query for a column of integers' least and greatest, or NULLs, where DuckDB's own MIN and
    MAX would read it."""

    def sampled(self, row_number: str, files: int = 1) -> "Relation":
        """With samples by storage's own row number. A LIMIT would hide how text is stored."""

        def samples(rows: int) -> list[exp.Select]:
            first = self.query.where(own(row_number) < SAMPLE_ROWS)
            if files > 1:
                return [first.where(own("file_index").eq(at)) for at in (0, files - 1)]
            return [first, self.query.where(own(row_number) >= rows - SAMPLE_ROWS)]

        return replace(self, samples=samples)


class Source(Protocol):
    """`version`, `names` and `relation` are called inside `reading`.

    Call `relation` before a transaction: it may try a query that fails, which would end one.
    """

    @property
    def engine(self) -> Engine: ...

    @property
    def label(self) -> str:
        """What to call the source in a message. Never holds a password."""

    @property
    def identity(self) -> str:
        """The same for every spelling of one source, in any process. Never holds a password."""

    def reading(self) -> AbstractContextManager[object]:
        """Holds what queries need, such as an attached file, for one question. Re-entrant."""

    def version(self) -> Hashable | None:
        """Equal to an earlier version only if the rows are the same. None: no way to know."""

    def names(self) -> Sequence[str]: ...

    def relation(self, names: Sequence[str]) -> Relation: ...
