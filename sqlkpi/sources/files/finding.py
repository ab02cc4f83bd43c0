"""The files that a path, a folder or a glob stands for, and what their paths say."""

import glob
import os
import re
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from sqlglot import exp

from sqlkpi.errors import InputError, suggest
from sqlkpi.query import names as sql
from sqlkpi.query.calls import call, one_of

PATH = "_sqlkpi_path"
"""The column in which a scan gives each row's file."""

_NO_PARTITION = ("", "__HIVE_DEFAULT_PARTITION__", "NULL")


class Format(Enum):
    DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt")
    PARQUET = (".parquet", ".parq", ".pq")
    JSON = (".jsonl", ".ndjson", ".json")
    WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def known_format(path: Path) -> Format | None:
    return next((each for each in Format if suffix_of(path) in each.value), None)


def format_of(path: Path) -> Format:
    if known := known_format(path):
        return known
    return Format.PARQUET if first_bytes(path).startswith(b"PAR1") else Format.DELIMITED


def first_bytes(path: Path) -> bytes:
    """Closing a file drops every lock this process holds on it, so one that is open is reused."""
    try:
        status = path.stat()
        for descriptor in _open_descriptors():
            try:
                if os.path.samestat(os.fstat(descriptor), status):
                    return os.pread(descriptor, 16, 0)
            except OSError:
                continue
        with path.open("rb") as file:
            return file.read(16)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _open_descriptors() -> list[int]:
    return [int(entry.name) for entry in Path("/dev/fd").glob("[0-9]*")]


def absolute(given: str | os.PathLike[str], start: Path) -> Path:
    # Links are not followed: `latest.csv` should mean whatever it points to at each question.
    return Path(os.path.normpath(start / os.path.expanduser(given)))  # noqa: PTH111


def find_files(places: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(path for place in places for path in _files_at(place)))


def _files_at(place: Path) -> list[Path]:
    if place.is_file():
        return [place]
    if place.exists() and not place.is_dir():
        raise InputError(f"{place} is not an ordinary file. Save the data to a file first.")
    found = []
    for match in [place] if place.is_dir() else _matches(place):
        found += _files_in(match) if match.is_dir() else [match]
    if found:
        return sorted(found, key=str)
    if place.is_dir():
        raise InputError(f"{place} holds no CSV, TSV, Parquet, JSON Lines or xlsx file.")
    if glob.has_magic(str(place)):
        raise InputError(f"No file matches {place}.")
    beside = [each.name for each in place.parent.glob("*") if known_format(each)]
    raise InputError(
        f"There is no file {place}. {suggest(place.name, beside) * bool(beside)}".strip()
    )


def _matches(place: Path) -> list[Path]:
    matches = map(Path, glob.glob(_as_pattern(place), recursive=True))  # noqa: PTH207
    return [each for each in matches if each.exists() and not _is_scratch(each.name, place.name)]


def _as_pattern(place: Path) -> str:
    """Brackets in the name of a folder that exists are part of its name."""
    root = next(parent for parent in place.parents if parent.is_dir())
    return str(Path(glob.escape(str(root))) / place.relative_to(root))


def _is_scratch(name: str, asked: str = "") -> bool:
    """Spark's _SUCCESS and _temporary, Excel's lock files and hidden files hold no rows."""
    return name.startswith((".", "_", "~$")) and name[0] != asked[:1] and "=" not in name


def _files_in(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_scratch(name)]
        found += [Path(parent, name) for name in names if not _is_scratch(name)]
    data = [path for path in found if known_format(path)]
    # Beside data files, these are a read-me or a manifest.
    return [path for path in data if suffix_of(path) not in (".txt", ".json")] or data


def patterns_of(places: Sequence[Path], paths: Sequence[Path]) -> list[str]:
    """DuckDB globs that should find `paths` at `places`, and the files that join them later."""
    patterns = []
    for place in places:
        if place.is_dir():
            inside = [path for path in paths if path.is_relative_to(place)]
            endings = {path.name[path.name.lower().rfind(suffix_of(path)) :] for path in inside}
            patterns += [f"{escaped(place)}/**/*{ending}" for ending in sorted(endings)]
        else:
            patterns.append(escaped(place) if place.exists() else _as_pattern(place))
    return patterns


def escaped(path: Path) -> str:
    """DuckDB takes every path as a glob: unescaped, x[1].csv reads x1.csv."""
    return glob.escape(str(path))


def partitions_of(path: Path) -> dict[str, str]:
    """The Hive folders above a file, as in day=2026-03-02/, with their values as written."""
    matches = (re.fullmatch(r"(\w[\w .-]*)=(.*)", folder) for folder in path.parent.parts)
    return {match[1]: match[2] for match in matches if match}


def partition_cell(key: str) -> exp.Expr:
    """A partition's value, from PATH. DuckDB's own would overwrite a column of the same name."""
    pattern = rf".*[/\\]{re.escape(key)}=([^/\\]*)[/\\]"
    written = call("regexp_extract", sql.own(PATH), pattern, 1)
    return sql.when(exp.Not(this=one_of(written, _NO_PARTITION)), call("url_decode", written))
