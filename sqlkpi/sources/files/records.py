"""A delimited file as a stream of records with their line numbers."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from sqlkpi import limits
from sqlkpi.errors import InputError, LimitError, UsageError
from sqlkpi.sources.files.finding import suffix_of
from sqlkpi.sources.options import ReadOptions

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

HEAD_ROWS = 100
_DELIMITERS = "\t;,|"


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def is_utf8(options: ReadOptions) -> bool:
    return re.sub("[-_]|sig$", "", (options.encoding or "utf8").lower()) == "utf8"


@contextmanager
def opened(path: Path, options: ReadOptions) -> Iterator[TextIO]:
    encoding = "utf-8-sig" if is_utf8(options) else options.encoding
    opener = gzip.open if is_compressed(path) else open
    try:
        try:
            file = opener(path, "rt", encoding=encoding, newline="")
        except LookupError as error:
            raise UsageError(f"--encoding does not know {encoding!r}.") from error
        with file:
            yield file
    except UnicodeError as error:
        raise _undecodable(path, options) from error
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")


def _undecodable(path: Path, options: ReadOptions) -> InputError:
    return InputError(
        f"{path} is not {options.encoding or 'UTF-8'} text. Name its encoding with --encoding, "
        "such as --encoding cp1252 or --encoding utf-16."
    )


class Records:
    """Each pass reads the file afresh."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.is_irregular = False
        """Whether a pass has met something that DuckDB's reader would refuse or misread."""
        with opened(path, options) as file:
            head = list(islice(self._lines(file), HEAD_ROWS))
        if head and head[0].count("\0") > 1:
            raise _undecodable(path, options)
        self.delimiter = options.delimiter or _delimiter_of(head, path)

    def __iter__(self) -> Iterator[Record]:
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        ends = f"[{re.escape(self.delimiter)}\r\n]|$"
        space_after_quote = re.compile(f'(?<!")" +(?={ends})')
        spaces_before_quote = re.compile(f'(?:^|{re.escape(self.delimiter)})  +"')
        latest, ending = "", None

        def tidied(file: TextIO) -> Iterator[str]:
            nonlocal latest
            for latest in self._lines(file):
                if '"' in latest and self.delimiter != " ":
                    self.is_irregular |= bool(spaces_before_quote.search(latest))
                    latest = space_after_quote.sub('"', latest) if '" ' in latest else latest
                yield latest

        with opened(self.path, self.options) as file:
            reader = csv.reader(
                tidied(file), delimiter=self.delimiter, skipinitialspace=True, strict=True
            )
            first = line = self.options.line_range[0]
            try:
                for cells in reader:
                    this_ending = "\r\n" if latest.endswith("\r\n") else latest[-1:]
                    if this_ending != ending and this_ending in "\r\n":
                        self.is_irregular |= ending is not None
                        ending = this_ending
                    yield line, cells
                    line = first + reader.line_num
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, line {line}: a quoted cell is not closed where it should be. "
                    'Inside a quoted cell, write a quote twice: "5"" disk".'
                ) from error

    def _lines(self, file: TextIO) -> Iterator[str]:
        first, last = self.options.line_range
        lines = islice(iter(partial(file.readline, limits.LINE_BYTES + 1), ""), last)
        for number, line in enumerate(lines, 1):
            size = len(line) if line.isascii() else len(line.encode())
            if size > limits.LINE_BYTES:
                raise LimitError(
                    f"{self.path}, line {number} is longer than {limits.LINE_BYTES:,} bytes."
                )
            if number >= first:
                yield line


def _delimiter_of(lines: list[str], path: Path) -> str:
    if lines and (told := re.fullmatch(r'"?sep=(.)"?\s*?', lines[0], re.IGNORECASE)):
        return told[1]
    # Quoted text says nothing of the separator, and one in a comment is only prose.
    rows = re.split("[\r\n]+", re.sub(r'"[^"]*"', "x", "".join(lines)))
    rows = [row for row in rows if row.strip() and not row.startswith("# ")]

    def agreement(delimiter: str) -> tuple[int, int]:
        counts = [row.count(delimiter) for row in rows]
        for count, agreeing in Counter(filter(None, counts)).most_common(1):
            after = len(counts) - counts.index(count)
            if (agreeing > 1 and agreeing * 2 > after) or counts[0]:
                return agreeing, count
        return 0, 0

    best = max(_DELIMITERS, key=agreement)
    return best if agreement(best)[0] else "\t" if suffix_of(path) in (".tsv", ".tab") else ","
