"""Makes a pandas frame one that DuckDB reads rightly. The user's own is left as it is."""

from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from sqlkpi.errors import InputError
from sqlkpi.spec.column import free_name

# DuckDB types a column of objects from a sample, and would round a late 2.5 among whole numbers.
_FOR_OBJECTS: dict[str, Any] = {
    "integer": "Int64",
    "floating": "Float64",
    "mixed-integer-float": "Float64",
    "boolean": "boolean",
}
_READ_AS_THEY_ARE = ("string", "empty", "date", "datetime", "time", "bytes", "decimal")


def readable(given: "pd.DataFrame | pd.Series[Any]", used: Container[str]) -> pd.DataFrame:
    """Text and objects are slow to hand over, so unused columns of them hold only zeros."""
    frame = given.to_frame() if isinstance(given, pd.Series) else given
    labels = [_name(label, place) for place, label in enumerate(frame.columns, 1)]
    columns: dict[str, Any] = {}
    for level, label in enumerate(frame.index.names):
        if label is not None and str(label) not in labels:
            columns[free_name(str(label), labels)] = frame.index.get_level_values(level)
    for label, (_, values) in zip(labels, frame.items(), strict=True):
        is_taken = label.casefold() in map(str.casefold, columns)
        columns[free_name(label, [*columns, *labels]) if is_taken else label] = values
    if not columns:
        raise InputError("The data frame has no columns.")
    index = pd.RangeIndex(len(frame))
    typed = {}
    for name, values in columns.items():
        series = pd.Series(values.array, index, values.dtype, copy=False)
        if name not in used and _is_slow(series):
            series = pd.Series(np.zeros(len(index), "int8"), index, copy=False)
        typed[name] = _typed(series)
    return pd.DataFrame(typed, copy=False)


def _is_slow(values: "pd.Series[Any]") -> bool:
    if isinstance(values.dtype, pd.StringDtype | pd.CategoricalDtype):
        return True
    # Dictionaries are always read, as their keys are columns.
    return values.dtype == object and infer_dtype(values[:1000]) in ("string", "date", "decimal")


def _name(label: object, place: int) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return ".".join(filter(None, map(str, parts))) or f"column{place}"


def _typed(values: "pd.Series[Any]") -> "pd.Series[Any]":
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if infer_dtype(dtype.categories) == "string":
            return values
        if isinstance(dtype.categories, pd.IntervalIndex | pd.PeriodIndex):
            return values.cat.rename_categories(str)
        return _typed(values.astype(object))
    if isinstance(dtype, pd.SparseDtype):
        return _typed(pd.Series(values.to_numpy(), values.index))
    if isinstance(dtype, pd.PeriodDtype):
        return pd.Series(pd.PeriodIndex(values).to_timestamp(), values.index)
    if isinstance(dtype, pd.IntervalDtype) or dtype.kind == "c":
        return values.astype("str")
    if str(dtype) == "float16":
        return values.astype("float32")
    return _typed_objects(values) if str(dtype) == "object" else values


def _typed_objects(values: "pd.Series[Any]") -> "pd.Series[Any]":
    kind = infer_dtype(values, skipna=True)
    if kind in _READ_AS_THEY_ARE:
        return values
    if kind in _FOR_OBJECTS:
        try:
            return pd.Series(values, dtype=_FOR_OBJECTS[kind])
        except (OverflowError, TypeError, ValueError):
            return values.astype("str")
    is_nested = set(map(type, values.dropna())) in ({dict}, {list})
    return values if is_nested else values.astype("str")
