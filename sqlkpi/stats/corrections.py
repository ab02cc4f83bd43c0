"""Allowing for the number of things tried."""

from collections.abc import Sequence


def holm(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Which tests pass, such that noise passes any with probability at most `alpha`."""
    passed = [alpha >= 1] * len(p_values)
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[at] * (len(p_values) - rank) > alpha:
            break
        passed[at] = True
    return passed
