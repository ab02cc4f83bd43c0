"""Every failure sqlkpi reports, with the exit status the command gives for it."""

import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import takewhile
from numbers import Integral, Real


class Error(Exception):
    """The run failed. The message names the cause and the fix."""

    exit_status = 1

    @property
    def cause(self) -> str:
        """The message up to its advice on options, which another verb may not take."""
        first, *rest = re.split(r"(?<=\.) (?=[A-Z])", str(self))
        return " ".join([first, *takewhile(lambda sentence: " --" not in sentence, rest)])


class UsageError(Error):
    """The call or the configuration is wrong."""

    exit_status = 2


class InputError(Error):
    """The data cannot be read as it stands."""

    exit_status = 2


class LimitError(UsageError):
    """The call goes past a limit stated in `sqlkpi.limits`."""


class LockedError(Error):
    """Another process held the database for longer than we were told to wait."""

    exit_status = 75


def require_number(option: str, given: object, least: int, *, whole: bool = True) -> None:
    """None stands for an option that was left out."""
    is_number = isinstance(given, Integral if whole else Real)
    if given is not None and not (is_number and least <= given < math.inf):  # type: ignore[operator]
        kind = "whole number" if whole else "number"
        raise UsageError(f"{option} takes a {kind} from {least} up, not {given!r}.")


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from: {listing(by_folded.values())}."


def listing(values: Iterable[object], most: int = 20) -> str:
    texts = [str(value) for value in values]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
