"""The options that say how to read a file. Each is a field of `ReadOptions`."""

from collections.abc import Callable
from typing import Any


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return command
