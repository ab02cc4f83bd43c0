"""`why` in plain sentences. They hold users' text as it is: escape it for the page or terminal."""

from sqlkpi.render import words
from sqlkpi.results.why import Cause, Why
from sqlkpi.spec.kpi import Kpi, KpiKind
from sqlkpi.spec.segment import segment_label


def signed(kpi: Kpi, effect: float | None) -> str:
    """A change in the KPI: percentage points for a rate."""
    if effect is None:
        return words.NO_NUMBER
    sign = "" if not effect else "+" if effect > 0 else "-"
    if kpi.kind is KpiKind.RATE:
        return f"{sign}{words.percent(abs(effect)).removesuffix('%')} pp"
    return sign + words.number(abs(effect))


def headline(why: Why) -> str:
    """What happened to the KPI."""
    periods = f"{why.period_after.label} against {why.period_before.label}"
    if why.before is None or why.after is None:
        return f"{why.kpi.text} has no value in one of the periods, {periods}."
    moved = _moved(why.kpi, why.before, why.after)
    size = f" ({signed(why.kpi, why.change)})" if why.change else ""
    return f"{why.kpi.text} {moved}{size}, {periods}."


def verdict(why: Why) -> str:
    """Whether the change is real, and where it lies."""
    if why.change is None:
        return "There is nothing to compare."
    count = len(why.causes) + why.unlisted
    segments = "one segment" if count == 1 else f"{count} segments"
    if why.everywhere:
        if count:
            return f"Most of the change is everywhere, and {segments} moved beyond that."
        return "The change is everywhere: no segment moved differently from the rest."
    if not why.significant:
        if count:
            return f"The overall change is within the noise, but {segments} moved by more."
        return "The change is within the noise, and no segment stands out."
    if count:
        return f"The change is more than noise, and {segments} stand{'s' * (count == 1)} out."
    return "The change is more than noise, but no segment stands out as its cause."


def cause_sentence(why: Why, cause: Cause) -> str:
    kpi, name = why.kpi, segment_label(cause.segment)
    effect = f"That accounts for {signed(kpi, cause.effect)}."
    before, after = (words.kpi_value(kpi, each) for each in (cause.kpi_before, cause.kpi_after))
    share_before, share_after = map(words.percent, (cause.share_before, cause.share_after))
    level = "a total" if kpi.kind is KpiKind.SUM else "a KPI"
    if not cause.n_before:
        return f"{name} is new, with {share_after} of traffic and {level} of {after}. {effect}"
    if not cause.n_after:
        return f"{name} is gone; it had {share_before} of traffic and {level} of {before}. {effect}"
    moved = _moved(kpi, cause.kpi_before or 0, cause.kpi_after or 0)
    if cause.kind == "rate":
        is_against = ((cause.kpi_after or 0) - (cause.kpi_before or 0)) * cause.effect <= 0
        unlike = f", {'above' if cause.effect > 0 else 'below'} the trend" if is_against else ""
        return f"{name} {moved}{unlike}, on {share_after} of traffic. {effect}"
    if kpi.kind is KpiKind.SUM:
        rows = f"{words.number(cause.n_before)} to {words.number(cause.n_after)} rows"
        return f"{name} {moved}, as it went from {rows}. {effect}"
    grew = (cause.share_after or 0) > (cause.share_before or 0)
    side = "above" if grew == (cause.effect > 0) else "below"
    return (
        f"{name} {'grew' if grew else 'shrank'} from {share_before} to {share_after} of traffic, "
        f"and at {after} it is {side} the rest. {effect}"
    )


def _moved(kpi: Kpi, before: float, after: float) -> str:
    if before == after:
        return f"stayed at {words.kpi_value(kpi, after)}"
    direction = "rose" if after > before else "fell"
    return f"{direction} from {words.kpi_value(kpi, before)} to {words.kpi_value(kpi, after)}"
