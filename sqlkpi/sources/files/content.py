"""Knows a file by what it holds, whatever it is called."""

import gzip
import hashlib
import zlib
from pathlib import Path
from threading import Event

from sqlkpi.sources.files.finding import partitions_of
from sqlkpi.sources.files.records import is_compressed, unreadable
from sqlkpi.sources.options import ReadOptions

_BLOCK_BYTES = 1 << 20


def part_of(options: ReadOptions) -> str:
    """Which of a file's tables is meant, or nothing for the only one."""
    parts = {"sheet": options.sheet, "lines": options.lines}
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)


def content_digest(path: Path, cancelled: Event | None = None) -> str:
    """Databases store this, so it never changes.

    Gzip is undone, as its header holds a name and a time. Hive folders count, as they hold values.
    """
    digest = hashlib.sha256()
    try:
        with gzip.open(path) if is_compressed(path) else path.open("rb") as file:
            while (block := file.read(_BLOCK_BYTES)) and not (cancelled and cancelled.is_set()):
                digest.update(block)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error
    folders = (f"/{key}={value}" for key, value in sorted(partitions_of(path).items()))
    return digest.hexdigest() + "".join(folders)
