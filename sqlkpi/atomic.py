"""Output files that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlkpi.errors import Error, UsageError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path to write to. It takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise UsageError(f"{path} is not a file. Give a file name.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Hidden and a level down, so that a glob over the folder never sees half a file.
        with tempfile.TemporaryDirectory(prefix=".sqlkpi-", dir=target.parent) as folder:
            draft = Path(folder) / target.name
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error}.") from error
