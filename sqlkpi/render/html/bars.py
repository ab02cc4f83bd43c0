"""What the style sheet needs to draw bars: their values, their scale and their tone."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from sqlkpi.results.why import Cause, Why


class Estimated(Protocol):
    @property
    def kpi(self) -> float | None: ...
    @property
    def ci_low(self) -> float | None: ...
    @property
    def ci_high(self) -> float | None: ...


class Step(NamedTuple):
    """A bar of the waterfall. Without a cause, what the causes leave unexplained."""

    cause: Cause | None
    start: float
    effect: float


def variables(**numbers: float | None) -> str:
    return ";".join(f"--{name}:{_finite(number):.9g}" for name, number in numbers.items())


def scale(values: Iterable[float | None], *, from_zero: bool = True) -> str:
    ends = [*map(_finite, values), *[0.0] * from_zero]
    low, high = min(ends), max(ends)
    return variables(min=low, max=high if high > low else low + 1)


def scale_of(estimates: Iterable[Estimated], overall: float | None) -> str:
    """Room for every value, and for each whisker that is not longer than its bar."""
    ends = [overall]
    for each in estimates:
        is_short = _finite(each.ci_high) - _finite(each.kpi) <= abs(_finite(each.kpi))
        ends += [each.kpi, each.ci_low, each.ci_high] if is_short else [each.kpi]
    return f"{scale(ends)};{variables(overall=overall)}"


def tone(estimate: Estimated, overall: float | None) -> str:
    """Coloured only where the interval leaves out the overall value."""
    if overall is None or estimate.ci_low is None or estimate.ci_high is None:
        return ""
    return "above" if estimate.ci_low > overall else "below" if estimate.ci_high < overall else ""


def waterfall(why: Why) -> tuple[list[Step], str]:
    """The steps from the earlier value to the later one, and their scale."""
    level, steps = why.before or 0.0, []
    for cause in why.causes:
        steps.append(Step(cause, level, cause.effect))
        level += cause.effect
    steps.append(Step(None, level, why.unexplained or 0.0))
    ends = [why.after or 0.0, *(step.start for step in steps)]
    margin = (max(ends) - min(ends)) / 25
    # From the earlier value, as CSS has too few digits for a small change in a large number.
    shifted = [end - steps[0].start for end in (min(ends) - margin, max(ends) + margin)]
    return [step._replace(start=step.start - steps[0].start) for step in steps], scale(shifted)


def _finite(number: float | None) -> float:
    return number if number is not None and math.isfinite(number) else 0.0
