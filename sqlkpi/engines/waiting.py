"""Runs a blocking driver call so that Ctrl-C is prompt and long work shows progress."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

ProgressListener = Callable[[float | None], None]
"""Called while a query runs with its percentage done, or None where that is unknown."""

progress_listener: ContextVar[ProgressListener | None] = ContextVar("progress", default=None)

_POLL_SECONDS = 0.1


def interruptibly(
    work: Callable[[], T],
    cancel: Callable[[], object],
    percent_done: Callable[[], float | None] = lambda: None,
) -> T:
    """Drivers see a signal late or never, so the work runs on a thread and this one waits."""
    results: list[T] = []
    failures: list[BaseException] = []
    finished = threading.Event()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)
        finally:
            finished.set()

    listener = progress_listener.get()
    threading.Thread(target=run, daemon=True).start()
    try:
        while not finished.wait(_POLL_SECONDS):
            if listener:
                listener(percent_done())
    finally:
        # Repeated, because a cancel that arrives before the query starts is lost.
        while not finished.is_set():
            cancel()
            finished.wait(_POLL_SECONDS)
    if failures:
        raise failures[0]
    return results[0]
