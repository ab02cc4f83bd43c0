"""How to read a source, where looking at it does not settle that."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is a keyword of `sqlkpi.open` and an option of the commands."""

    table: str | None = None
    query: str | None = None
