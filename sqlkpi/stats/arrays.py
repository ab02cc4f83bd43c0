"""The array types that the statistics use, and a few operations on them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def divide(top: Floats | float, bottom: Floats | float) -> Floats:
    """0 where there is nothing to divide by."""
    top, bottom = np.broadcast_arrays(np.asarray(top, float), np.asarray(bottom, float))
    quotient: Floats = np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)
    return quotient


def span_sums(table: Floats, low: Ints, high: Ints, axis: int = -1) -> Floats:
    """Along an axis, the sum from each `low` up to but not including its `high`."""
    passed = np.insert(table.cumsum(axis=axis), 0, 0, axis=axis)
    sums: Floats = passed.take(high, axis=axis) - passed.take(low, axis=axis)
    return sums


def distinct_columns(codes: Ints | Mask) -> tuple[Ints, Ints]:
    """Where each distinct column first occurs, in sorted order, and which one each column is."""
    combined = np.zeros(codes.shape[1], np.int64)
    for row in codes:
        if combined.max(initial=0) >= 2**40:
            combined = np.unique(combined, return_inverse=True)[1]
        combined = combined * (int(row.max(initial=0)) + 1) + row
    _, first, which = np.unique(combined, return_index=True, return_inverse=True)
    return first, which
