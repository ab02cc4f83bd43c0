"""Proof that files have not changed since an earlier look."""

from collections.abc import Hashable, Iterable
from pathlib import Path


def stamp(paths: Iterable[Path]) -> Hashable:
    # The change time catches a rewrite whose modification time was set back, as `cp -p` does.
    return tuple(
        (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for path in paths
        for status in [path.stat()]
    )
