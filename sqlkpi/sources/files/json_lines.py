"""A file of JSON objects, one a line or in one array. A nested field is a column `outer.inner`."""

import json
import shutil
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sqlglot import exp

from sqlkpi.engines.base import Engine
from sqlkpi.errors import InputError
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call
from sqlkpi.query.dialects import to_sql
from sqlkpi.sources.files.finding import escaped
from sqlkpi.sources.files.records import is_utf8, opened
from sqlkpi.sources.files.scan import Purpose, Scan, reader
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.spellings import Marks
from sqlkpi.sources.typed import member_of
from sqlkpi.spec.column import free_name

Keys = tuple[str, ...]


class JsonFile:
    marks = Marks()
    notes = ()
    layout: Hashable = "json"
    dialect = "json"

    def __init__(
        self, path: Path, engine: Engine, options: ReadOptions, new_copy: Callable[[], Path]
    ) -> None:
        self.path, self._options = path, options
        self.copy = None if is_utf8(options) else new_copy()
        if self.copy:
            with opened(path, options) as file, self.copy.open("w", encoding="utf-8") as copy:
                shutil.copyfileobj(file, copy)
        self._keys: dict[str, Keys] = {}
        for keys in _leaves(self._structure(engine)):
            self._keys[free_name(".".join(keys).strip() or "column", self._keys)] = keys
        self.layout = frozenset(self._keys.items())

    def _structure(self, engine: Engine) -> dict[str, Any]:
        objects = reader(
            "read_json_objects", [escaped(self.copy or self.path)], False, format="auto"
        )
        try:
            [(structure,)] = engine.fetch(
                exp.select(call("json_group_structure", sql.own("json"))).from_(objects)
            )
        except InputError:
            # A file that does not decode has the better message.
            with opened(self.path, self._options) as file:
                while file.read(1 << 20):
                    pass
            raise
        found = json.loads(structure or "{}")
        if found != "NULL" and not isinstance(found, dict):
            raise InputError(f"{self.path} must hold one JSON object for each row.")
        return found if isinstance(found, dict) else {}

    @property
    def names(self) -> Sequence[str]:
        return list(self._keys)

    def scan(
        self, files: Sequence[str], names: Sequence[str], purpose: Purpose, with_path: bool
    ) -> Scan:
        # Only the fields asked for, and as text: DuckDB would take their types from a sample.
        fields = [self._keys[name] for name in names or self.names[:1]]
        if _differ_only_in_case(fields):
            pointers = {name: _pointer(self._keys[name]) for name in names}
            cells = {
                n: call("json_extract_string", sql.own("json"), p) for n, p in pointers.items()
            }
            return Scan(reader("read_json_objects", files, with_path, format="auto"), cells)
        table = reader("read_json", files, with_path, format="auto", columns=_types(fields))
        return Scan(table, {name: _access(self._keys[name]) for name in names})

    def look_closer(self, failure: str) -> bool:
        return False

    def place_of(self, name: str, cell: str) -> str | None:
        key, spellings = self._keys[name][-1], (cell, json.dumps(cell)[1:-1])
        with opened(self.path, self._options) as file:
            for number, line in enumerate(file, 1):
                if key in line and any(spelling in line for spelling in spellings):
                    return f"{self.path}, line {number}"
        return None


def _leaves(structure: dict[str, Any], above: Keys = ()) -> Iterator[Keys]:
    for key, member in structure.items():
        if isinstance(member, dict) and member:
            yield from _leaves(member, (*above, key))
        else:
            yield (*above, key)


def _differ_only_in_case(fields: Sequence[Keys]) -> bool:
    """Whether the keys cannot be DuckDB names, which ignore case and are never empty."""
    paths = {keys[: depth + 1] for keys in fields for depth in range(len(keys))}
    folded = {tuple(key.lower() for key in keys) for keys in paths}
    return len(folded) < len(paths) or any("" in keys for keys in paths)


def _pointer(keys: Keys) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _types(fields: Sequence[Keys]) -> dict[str, str]:
    types = {}
    for key in dict.fromkeys(keys[0] for keys in fields):
        members = _types([keys[1:] for keys in fields if keys[0] == key and keys[1:]])
        spelt = (f"{to_sql(sql.identifier(name))} {kind}" for name, kind in members.items())
        types[key] = f"STRUCT({', '.join(spelt)})" if members else "VARCHAR"
    return types


def _access(keys: Keys) -> exp.Expr:
    node: exp.Expr = sql.column(keys[0])
    for key in keys[1:]:
        node = member_of(node, key)
    return node
