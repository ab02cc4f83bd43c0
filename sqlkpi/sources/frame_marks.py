"""Proof that a frame's column has not changed since an earlier look."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xxhash import xxh3_128_intdigest


@dataclass(frozen=True)
class _Place:
    """Where values lie that cannot be written to. While they are held, no others can lie there."""

    address: Hashable
    held: object = field(compare=False)


def library_of(frame: object) -> str | None:
    """None for any but a table in memory of one of these."""
    homes = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in homes:
        return "pandas"
    library = next((name for name in ("polars", "pyarrow") if name in homes), None)
    return library if library and len(getattr(frame, "shape", ())) == 2 else None


def layout_of(frame: Any) -> object:
    """As `mark_of`, for the number of rows and the columns' names and types."""
    match library_of(frame):
        case "pyarrow":
            return len(frame), frame.schema
        # The keys of dictionaries are columns too, and they can change unseen.
        case "pandas" if not (frame.dtypes == "object").any():
            return len(frame), list(frame.columns), list(map(str, frame.dtypes))
    return object()


def mark_of(frame: Any, name: str) -> object:
    """Equal to an earlier mark only if the values are the same. Where unsure, equal to none.

    Numbers are hashed, as they may share their memory with an array that the user writes to.
    """
    match library_of(frame):
        case "pandas" if name in frame.columns:
            return _pandas_mark(frame[name])
        case "pyarrow" if frame.column_names.count(name) == 1:
            return _arrow_mark(frame[name])
    return object()


def _pandas_mark(column: Any) -> object:
    dtype, array = column.dtype, column.array
    if dtype == "category":
        return _Place(id(dtype.categories), dtype.categories), _hashed(array.codes)
    if getattr(dtype, "storage", None) == "pyarrow":
        return _arrow_mark(array.__arrow_array__())
    if dtype.kind == "M":
        return str(dtype), _hashed(array.view("int64"))
    if dtype.kind not in "biuf":
        return object()
    if isinstance(dtype, np.dtype):
        return str(dtype), _hashed(column.to_numpy())
    return str(dtype), _hashed(array.isna()), _hashed(array.to_numpy(dtype.type, na_value=0))


def _arrow_mark(column: Any) -> object:
    return str(column.type), [_chunk_mark(chunk) for chunk in getattr(column, "chunks", [column])]


def _chunk_mark(chunk: Any) -> object:
    if chunk.type.num_fields:
        return object()
    if hasattr(chunk, "dictionary"):
        return _chunk_mark(chunk.indices), _chunk_mark(chunk.dictionary)
    start, end, buffers = chunk.offset, chunk.offset + len(chunk), chunk.buffers()
    try:
        widths = 1, chunk.type.bit_width
    except ValueError:  # Text and bytes have no one width.
        return _Place((start, end, *(each.address for each in buffers if each)), chunk)
    # Only its own part: a thousand chunks may share one buffer.
    parts = (
        each[start * bits // 8 : (end * bits + 7) // 8]
        for each, bits in zip(buffers, widths, strict=True)
        if each
    )
    return start, end, list(map(xxh3_128_intdigest, parts))


def _hashed(array: Any) -> int:
    return xxh3_128_intdigest(np.ascontiguousarray(array).data)
