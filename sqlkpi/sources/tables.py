"""Which of a database's tables is the source."""

from collections.abc import Mapping

from sqlkpi.engines.base import OWN_MARK, ListedTable
from sqlkpi.errors import UsageError, listing


def by_spelling(tables: list[ListedTable]) -> dict[str, ListedTable]:
    return {t.name if t.is_visible else f"{t.schema}.{t.name}": t for t in tables}


def only_table(listed: Mapping[str, ListedTable], place: str) -> str:
    """The user's one table, or else their one view."""
    users_own = [
        name
        for name, each in listed.items()
        if not each.name.startswith("_sqlkpi_") and not each.comment.endswith(OWN_MARK)
    ]
    stored = [name for name in users_own if not listed[name].is_view] or users_own
    if len(stored) != 1:
        holds = f"{listing(users_own)}. Pick one with --table" if stored else "no table"
        raise UsageError(f"{place} holds {holds}.")
    return stored[0]
