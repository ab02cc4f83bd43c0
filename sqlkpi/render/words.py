"""Numbers and users' text, as people read them."""

import math
import unicodedata
from collections.abc import Iterable

from sqlkpi.results.explorer import Figures
from sqlkpi.results.tree import Node
from sqlkpi.spec.dimension import Skipped
from sqlkpi.spec.kpi import Kpi, KpiKind

NO_NUMBER = "–"
_SMALL_NODE = 30
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str) -> str:
    """Control characters spelt out, so that data cannot move the cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(
        c.encode("unicode_escape").decode()
        if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(c) in _REORDERING
        else c
        for c in text
    )


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent unless the value is extreme."""
    if value is None or not math.isfinite(value):
        return NO_NUMBER
    if value and not 1e-6 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    if float(value).is_integer():
        return f"{value:,.0f}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{value:,.{max(decimals, 2 if abs(value) < 100_000 else 0)}f}"


def percent(value: float | None, decimals: int | None = None) -> str:
    if value is None or not math.isfinite(value):
        return NO_NUMBER
    if decimals is None:
        size = abs(value) * 100
        decimals = 1 if size >= 10 or not size else min(max(2, 1 - math.floor(math.log10(size))), 6)
    return f"{value:.{decimals}%}"


def kpi_value(kpi: Kpi, value: float | None) -> str:
    return percent(value) if kpi.kind is KpiKind.RATE else number(value)


def interval(kpi: Kpi, low: float | None, high: float | None) -> str:
    return "" if low is None else f"{kpi_value(kpi, low)} to {kpi_value(kpi, high)}"


def times(lift: float | None) -> str:
    return NO_NUMBER if lift is None else f"{lift:.2f}×"


def impact(value: float, minus: str = "-") -> str:
    size = abs(value)
    return ("+" if value > 0 else minus) + number(round(size) if size >= 10 else size)


def by_reason(skipped: Iterable[Skipped]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for each in skipped:
        columns.setdefault(each.reason, []).append(each.column)
    return columns


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def caution(kpi: Kpi, node: Node | Figures, overall: float | None) -> str:
    """`pure` where every row has one outcome; `uncertain` where the rows are too few to say."""
    if node.kpi is None or kpi.kind in (KpiKind.SUM, KpiKind.AGGREGATE):
        return ""
    marks = ["pure"] if node.entropy == 0 else []
    is_wide = False
    if kpi.kind is KpiKind.RATE and node.ci_low is not None and node.ci_high is not None:
        is_wide = node.ci_high - node.ci_low > max(node.kpi, overall or 1)
    return ", ".join([*marks, "uncertain"] if node.n < _SMALL_NODE or is_wide else marks)
