"""A line on the terminal while a long query runs."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlkpi.engines.waiting import progress_listener

_QUIET_SECONDS = 1.0
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    started = time.monotonic()

    def show(percent: float | None) -> None:
        if (elapsed := time.monotonic() - started) >= _QUIET_SECONDS:
            done = "" if percent is None else f", this step {percent:.0f}%"
            sys.stderr.write(f"{_CLEAR_LINE}Working: {elapsed:.0f} s{done}\r")
            sys.stderr.flush()

    token = progress_listener.set(show)
    try:
        yield
    finally:
        progress_listener.reset(token)
        clear_progress()


def clear_progress() -> None:
    if sys.stderr.isatty():
        sys.stderr.write(_CLEAR_LINE)
        sys.stderr.flush()
