"""Ctrl-C, at the moment when a server is seen to be working."""

import signal
import threading
from contextlib import contextmanager

import pytest


@contextmanager
def interrupted_when(is_working):
    over = threading.Event()

    def press():
        while not over.wait(0.05):
            if is_working():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                return

    # A shell starts a background job with the signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        over.set()
        signal.signal(signal.SIGINT, earlier)
