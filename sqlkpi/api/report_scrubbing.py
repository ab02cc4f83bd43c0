"""Takes folders, passwords and quoted cells out of the text and SQL that a report shows."""

import os
import re
from collections.abc import Collection

from sqlglot import exp

from sqlkpi.query.names import own_table
from sqlkpi.sources.base import Source
from sqlkpi.sources.files.source import FileSource

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")
_ADDRESS = re.compile(r"\w+://[^/\s]*/?")


def source_name(source: Source) -> str:
    if not isinstance(source, FileSource):
        return _ADDRESS.sub("", source.label).removesuffix(" in ")
    if len(source.places) > 1:
        return f"{len(source.paths):,} files"
    [place] = source.places
    return place.name if place.exists() else f"{place.parent.name}/{place.name}"


def without_folders(text: str, source: Source) -> str:
    if not isinstance(source, FileSource):
        return text
    folders = {path.parent for path in (*source.paths, *source.places) if path.parent.name}
    for folder in sorted(map(str, folders), key=len, reverse=True):
        text = text.replace(folder + os.sep, "")
    return text


def without_cells(note: str, names: Collection[str]) -> str:
    """Notes quote the cells that they are about. Only the `names` of columns stay."""
    spelt = set(map(repr, names))
    return _QUOTED.sub(lambda quoted: quoted[0] if quoted[0] in spelt else "[a value]", note)


def over_named_source(query: exp.Expr) -> exp.Expr:
    """The query over a table called `source`, where it read files or the user's own query.

    Those name paths, and may hold a password or spell out cells that need special reading.
    """

    def renamed(node: exp.Expr) -> exp.Expr:
        is_file = isinstance(node, exp.Table) and not isinstance(node.this, exp.Identifier)
        is_typed = isinstance(node, exp.Subquery) and node.alias in ("source", "query")
        return own_table("source") if is_file or is_typed else node

    return query.transform(renamed)
