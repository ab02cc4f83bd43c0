"""A result in the format that was asked for, as text or as a file."""

import json
import os
from pathlib import Path

from sqlkpi.atomic import replacing
from sqlkpi.errors import UsageError, listing
from sqlkpi.render import tables
from sqlkpi.results.base import Result

FORMATS = ("table", "json", "csv", "markdown")
_BY_EXTENSION = {".txt": "table", ".json": "json", ".csv": "csv", ".md": "markdown"}
_BINARY = {".parquet": tables.write_parquet, ".xlsx": tables.write_xlsx}


def formatted(result: Result, format: str, *, colour: bool = False) -> str:
    if format == "json":
        return json.dumps(result.to_dict(), allow_nan=False) + "\n"
    if format == "table":
        from sqlkpi.render.terminal import as_text

        return as_text(result, colour=colour) + "\n"
    return (tables.as_csv if format == "csv" else tables.as_markdown)(result.table())


def check_extension(path: str | os.PathLike[str]) -> str:
    extension = Path(path).suffix.lower()
    if extension not in (*_BY_EXTENSION, *_BINARY):
        raise UsageError(
            f"The name {path} must end in one of {listing([*_BY_EXTENSION, *_BINARY])}."
        )
    return extension


def save(result: Result, path: str | os.PathLike[str]) -> None:
    extension = check_extension(path)
    with replacing(path) as draft:
        if extension in _BINARY:
            _BINARY[extension](result.table(), draft)
        else:
            text = formatted(result, _BY_EXTENSION[extension])
            draft.write_text(text, encoding="utf-8", newline="")
