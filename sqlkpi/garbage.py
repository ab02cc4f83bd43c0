"""Keeps Python's garbage collector from taking a fifth of a question's time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 200_000


@contextmanager
def seldom_collected() -> Iterator[None]:
    """For work that makes many objects and little garbage, as queries and large results do."""
    earlier = gc.get_threshold()
    if not 0 < earlier[0] < _NEW_OBJECTS:
        yield
        return
    gc.set_threshold(_NEW_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*earlier)
