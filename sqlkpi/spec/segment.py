"""A part of the rows: a value, a range or a list of them for each of some dimensions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

MISSING = "(missing)"
_LONGEST_LIST = 32


@dataclass(frozen=True)
class Range:
    """`min <= x < max`. None is an open end."""

    min: float | None
    max: float | None

    def __str__(self) -> str:
        if self.min is None:
            return "any number" if self.max is None else f"< {self.max}"
        return f">= {self.min}" if self.max is None else f"{self.min} to < {self.max}"


Segment = Mapping[str, object]
"""Dimension name to a value, None (missing), a Range, or a tuple meaning any one of these."""


def last_condition(segment: Mapping[K, V]) -> tuple[K, V]:
    """In a tree, what sets a node apart from its siblings."""
    return list(segment.items())[-1]


def value_label(value: object) -> str:
    match value:
        case None:
            return MISSING
        case bool():
            return str(value).lower()
        case tuple():
            return ", ".join(map(value_label, value))
        case "":
            return "(empty)"
        case _:
            return str(value)


def short_list(values: Sequence[object]) -> str:
    """The first few, and a count of the others."""
    lengths = accumulate(len(value_label(value)) + 2 for value in values[:_LONGEST_LIST])
    named = max(sum(length <= _LONGEST_LIST for length in lengths), 1)
    if len(values) <= named + 1:
        return value_label(tuple(values))
    return f"{value_label(tuple(values[:named]))} and {len(values) - named:,} more"


def segment_label(segment: Segment, *, short: bool = False) -> str:
    """The segment in words for people, such as `region = Pune, age 30 to < 40`."""
    return ", ".join(condition_label(*each, short=short) for each in segment.items()) or "All"


def condition_label(name: str, value: object, *, short: bool = False) -> str:
    if isinstance(value, tuple):
        if len(value) > 1 and None in value:
            present = tuple(each for each in value if each is not None)
            return f"{condition_label(name, present, short=short)} or missing"
        if len(value) > 1:
            return f"{name} in ({short_list(value) if short else value_label(value)})"
        value = value[0]
    return f"{name} {value}" if isinstance(value, Range) else f"{name} = {value_label(value)}"
