"""What a column's name and a written date say of its format."""

import re

from sqlkpi.spec.column import words_of

_TIME_WORDS = re.compile(
    r".*(date|time|yyyy).*|day|dt|ds|ts|at|hour|minute|week|month|period|datum|tag|fecha|jour|data"
)
_LABEL_WORDS = re.compile(
    r".*id|code|key|no|nr|num|number|ref|sku|ean|zip|phone|serial|order|invoice|account|customer"
    r"|user|visitor|session|ticket|product|item|member|transaction|version|build"
)
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def names_a_time(name: str) -> bool:
    words = words_of(name)
    # `date_id` is a warehouse's date; `candidate_id` and `update_id` are not.
    if words and _LABEL_WORDS.fullmatch(words[-1]):
        return words[-2:-1] in (["date"], ["day"])
    return any(map(_TIME_WORDS.fullmatch, words))


def may_hold_compact_dates(name: str) -> bool:
    """Whether 20260131 under this name is a date, if every other cell is one too."""
    return names_a_time(name) or not any(map(_LABEL_WORDS.fullmatch, words_of(name)))


def format_of(written: str, *, day_first: bool) -> str:
    """The strptime format of a date that has one of the shapes in `spellings`."""
    if written.isdigit():
        return _COMPACT[len(written)]
    tokens = re.findall(r"\d+|[A-Za-z]{2,}|.", written)
    first, second, third = [token for token in tokens if token.isalnum()][:3]
    year = "%Y" if len(third) == 4 else "%y"
    if first.isalpha():
        fields = [_month(first), "%d", year]
    elif second.isalpha():
        fields = ["%d", _month(second), year]
    elif len(first) == 4:
        fields = ["%Y", "%m", "%d"]
    else:
        fields = ["%d", "%m", year] if day_first else ["%m", "%d", year]
    has_half_day = tokens[-1].upper() in ("AM", "PM")
    codes = iter([*fields, "%I" if has_half_day else "%H", "%M", "%S", "%f"])
    clock = tokens[:-1] if has_half_day else tokens
    spelt = (next(codes) if token.isalnum() and token != "T" else token for token in clock)
    return "".join(spelt) + ("%p" if has_half_day else "")


def has_clock(date_format: str) -> bool:
    return re.search("%-?[HIMSXc]", date_format) is not None


def _month(name: str) -> str:
    return "%b" if len(name) == 3 else "%B"
