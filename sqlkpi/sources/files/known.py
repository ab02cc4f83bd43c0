"""Text files that were opened on an earlier day, and need not be opened again."""

import hashlib
import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.dialects import to_sql
from sqlkpi.sources.files.file_set import TextFiles
from sqlkpi.sources.files.scan import BLANK_ROW, Purpose, Scan, TextFile
from sqlkpi.sources.options import ReadOptions
from sqlkpi.sources.text.spellings import Marks


@dataclass(frozen=True)
class Look:
    """What opening a file showed, in a form that can be stored."""

    layout: str
    marks: Marks
    notes: tuple[str, ...]

    def as_text(self) -> str:
        return json.dumps([self.layout, astuple(self.marks), self.notes])

    @classmethod
    def from_text(cls, text: str) -> "Look":
        layout, marks, notes = json.loads(text)
        return cls(layout, Marks(*marks), tuple(notes))


class KnownFiles(TextFiles):
    """Of the files that are laid out alike only one is opened, a new one if there is any."""

    def __init__(
        self,
        engine: DuckDBEngine,
        places: Sequence[Path],
        paths: Sequence[Path],
        options: ReadOptions,
        looks: Mapping[Path, Look],
    ) -> None:
        self._looks = looks
        self._examples: dict[str, TextFile] = {}
        self._layout_names: dict[Hashable, str] = {}
        new_first = sorted(paths, key=looks.__contains__)
        super().__init__(engine, places, new_first, options)
        position = {path: at for at, path in enumerate(paths)}
        self.all.sort(key=lambda file: position[file.path])
        self._name_columns()

    def look_of(self, file: TextFile) -> Look:
        if file.layout not in self._layout_names:
            scan = file.scan([""], file.names, Purpose.LASTING, False)
            text = to_sql(scan.select(scan.cells))
            self._layout_names[file.layout] = hashlib.sha256(text.encode()).hexdigest()[:16]
        layout = "" if file.copy else self._layout_names[file.layout]
        return Look(layout, file.marks, tuple(file.notes))

    def _open(self, path: Path) -> TextFile:
        look = self._looks.get(path)
        if look and look.layout in self._examples:
            return _Alike(path, look, self._examples[look.layout], partial(super()._open, path))
        file = super()._open(path)
        if not file.names:
            return file
        if look and look.layout != self.look_of(file).layout:
            # Only a scan shows blank rows deep in a file, and this one is not scanned again.
            file.look_closer(BLANK_ROW)
        if layout := self.look_of(file).layout:
            # A second copy, as a closer look at this file must not change how others are read.
            self._examples.setdefault(layout, copy(file))
        return file


class _Alike:
    """A file that is read the way another one is, until something calls for the file itself."""

    def __init__(
        self, path: Path, look: Look, example: TextFile, open_itself: Callable[[], TextFile]
    ) -> None:
        self.path, self.marks, self.notes = path, look.marks, look.notes
        self.copy: Path | None = None
        self._file, self._open_itself = example, open_itself

    @property
    def names(self) -> Sequence[str]:
        return self._file.names

    @property
    def layout(self) -> Hashable:
        return self._file.layout

    @property
    def dialect(self) -> Hashable | None:
        return self._file.dialect

    def scan(
        self, files: Sequence[str], names: Sequence[str], purpose: Purpose, with_path: bool
    ) -> Scan:
        return self._file.scan(files, names, purpose, with_path)

    def look_closer(self, failure: str) -> bool:
        is_changed = self._itself().look_closer(failure)
        self.copy = self._file.copy
        return is_changed

    def place_of(self, name: str, cell: str) -> str | None:
        return self._open_itself().place_of(name, cell)

    def _itself(self) -> TextFile:
        if self._file.path != self.path:
            self._file = self._open_itself()
        return self._file
