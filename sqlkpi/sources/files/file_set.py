"""Many text files as one scan: columns are matched by name, and Hive folders add their own."""

import shutil
import tempfile
import uuid
import weakref
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import Error, InputError
from sqlkpi.query import names as sql
from sqlkpi.query.parse import split_list
from sqlkpi.sources.files import finding
from sqlkpi.sources.files.delimited import DelimitedFile
from sqlkpi.sources.files.finding import Format
from sqlkpi.sources.files.json_lines import JsonFile
from sqlkpi.sources.files.records import Records
from sqlkpi.sources.files.scan import Purpose, Scan, TextFile, live_patterns
from sqlkpi.sources.files.workbook import open_workbook
from sqlkpi.sources.options import ReadOptions
from sqlkpi.spec.column import find_name

_PACKED = (".zip", ".zst", ".bz2", ".xz", ".7z", ".tar", ".tgz")


class EmptyError(InputError):
    """No file has so much as a header."""


class TextFiles:
    def __init__(
        self,
        engine: DuckDBEngine,
        places: Sequence[Path],
        paths: Sequence[Path],
        options: ReadOptions,
    ) -> None:
        self._engine, self._places, self._paths, self._options = engine, places, paths, options
        self._copies = Path(tempfile.gettempdir()) / f"sqlkpi-{uuid.uuid4().hex}"
        weakref.finalize(self, shutil.rmtree, self._copies, ignore_errors=True)
        self.size = sum(path.stat().st_size for path in paths)
        self.all = [file for file in map(self._open, paths) if file.names]
        if not self.all:
            raise EmptyError(f"{paths[0]} is empty.")
        self._name_columns()

    def _open(self, path: Path) -> TextFile:
        if finding.suffix_of(path) in _PACKED:
            raise InputError(f"{path} is packed in a way that sqlkpi does not read. Unpack it.")
        new_copy = partial(self._new_copy, path)
        try:
            match finding.format_of(path):
                case Format.JSON:
                    return JsonFile(path, self._engine, self._options, new_copy)
                case Format.WORKBOOK:
                    return open_workbook(path, self._options, new_copy)
                case _:
                    return DelimitedFile(
                        path, Records(path, self._options), self._options, new_copy
                    )
        except OSError as error:
            raise Error(f"Cannot make a working copy of {path}: {error.strerror}.") from error

    def _new_copy(self, path: Path) -> Path:
        self._copies.mkdir(mode=0o700, exist_ok=True)
        partitions = (f"{key}={value}" for key, value in finding.partitions_of(path).items())
        folder = self._copies.joinpath(*partitions)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / uuid.uuid4().hex

    def _name_columns(self) -> None:
        spellings: dict[str, str] = {}
        for name in (name for file in self.all for name in self._own_names(file)):
            spellings.setdefault(name.casefold(), name)
        self.names = list(spellings.values())

    def _own_names(self, file: TextFile) -> list[str]:
        return [*file.names, *finding.partitions_of(file.path)]

    def spelt(self, given: Sequence[str]) -> list[str]:
        """Those of the given names that are columns, as the files spell them."""
        found = (find_name(text, self.names) for text in split_list(given, self.names))
        return [name for name in found if name is not None]

    @property
    def notes(self) -> list[str]:
        notes = [note for file in self.all for note in file.notes]
        return (
            notes if len(notes) <= 5 else [*notes[:4], f"{len(notes) - 4} more notes like these."]
        )

    @property
    def unshareable(self) -> str | None:
        copied = next((file.path for file in self.all if file.copy), None)
        return f"{copied} is read through a temporary copy" if copied else None

    def follows_new_files(self, names: Sequence[str]) -> bool:
        return bool(self._patterns(names)) or all(place.is_file() for place in self._places)

    @cached_property
    def _live_patterns(self) -> list[str] | None:
        return live_patterns(self._engine, self._places, [file.path for file in self.all])

    def _patterns(self, names: Sequence[str]) -> list[str] | None:
        """Globs for one scan of all the files. It has the first one's columns, and no others."""
        first = self.all[0]
        own, keys = set(first.names), finding.partitions_of(first.path).keys()
        from_path = set(names) - own
        is_safe = first.dialect and not self.unshareable and from_path <= keys
        are_alike = all(
            file.dialect == first.dialect and own <= held and not from_path & held
            for file in self.all
            for held in [set(file.names)]
        )
        return self._live_patterns if is_safe and are_alike else None

    def _kind(self, file: TextFile) -> object:
        return file.layout, tuple(finding.partitions_of(file.path))

    def scan(self, names: Sequence[str], purpose: Purpose, only: TextFile | None = None) -> Scan:
        if purpose is Purpose.LASTING and (patterns := self._patterns(names)):
            return self._scan_alike(self.all[0], patterns, names, purpose)
        scans = []
        for _, run in groupby([only] if only else self.all, self._kind):
            files = list(run)
            globs = [finding.escaped(file.copy or file.path) for file in files]
            scans.append(self._scan_alike(files[0], globs, names, purpose))
        if len(scans) == 1:
            return scans[0]
        union = exp.union(*(scan.select(scan.cells) for scan in scans), distinct=False, copy=False)
        return Scan(union.subquery("files", copy=False), {n: sql.column(n) for n in names})

    def _scan_alike(
        self, file: TextFile, globs: Sequence[str], names: Sequence[str], purpose: Purpose
    ) -> Scan:
        own = {name.casefold(): name for name in file.names}
        keys = {key.casefold(): key for key in finding.partitions_of(file.path)}
        held = {name: own[name.casefold()] for name in names if name.casefold() in own}
        from_path = {
            name: finding.partition_cell(keys[name.casefold()])
            for name in names
            if name not in held and name.casefold() in keys
        }
        scan = file.scan(globs, list(held.values()), purpose, bool(from_path))
        cells = {name: scan.cells[spelling] for name, spelling in held.items()} | from_path
        absent = sql.cast(exp.Null(), "VARCHAR")
        return Scan(scan.table, {name: cells.get(name, absent) for name in names}, scan.where)

    def look_closer(self, failure: str) -> bool:
        named = [file for file in self.all if str(file.path) in failure]
        try:
            changes = [file.look_closer(failure) for file in named or self.all]
        except OSError as error:
            raise Error(f"Cannot make a working copy of a file: {error.strerror}.") from error
        self._name_columns()
        return any(changes)

    def place_of(self, name: str, cell: str) -> str:
        for file in self.all:
            own = next((each for each in file.names if each.casefold() == name.casefold()), None)
            if own and (place := file.place_of(own, cell)):
                return place
        return str(self._places[0])
