"""The best and the worst segments, drawn with bars."""

from rich.console import Group, RenderableType
from rich.text import Text

from sqlkpi.render import words
from sqlkpi.render.terminal.parts import bar, grid, skipped_lines, text
from sqlkpi.results.segments import Segments
from sqlkpi.spec.segment import segment_label


def draw(result: Segments) -> RenderableType:
    kpi = result.kpi
    overall = f"{words.kpi_value(kpi, result.overall)} overall, n {words.number(result.n)}"
    title = text(f"Where {kpi.text} stands out ({overall})", "bold")
    if not result.findings:
        return Group(title, text("No segment stands out."), *skipped_lines(result.skipped))
    table = grid("", "n", kpi.kind.value, "95% interval", "lift", "impact", "", "p", left=(0, 6))
    largest = max(abs(finding.impact) for finding in result.findings)
    sides = (("Best", result.best, "green"), ("Worst", result.worst, "red"))
    for heading, findings, colour in sides:
        if findings:
            table.add_row(Text(heading, f"bold {colour}"))
        for finding in findings:
            table.add_row(
                text(segment_label(finding.segment)),
                words.number(finding.n),
                words.kpi_value(kpi, finding.kpi),
                Text(words.interval(kpi, finding.ci_low, finding.ci_high), "dim"),
                "" if finding.lift is None else f"{finding.lift:.2f}×",
                _signed(finding.impact),
                bar(finding.impact, largest, colour),
                words.p_value(finding.p_value),
            )
    return Group(title, table, *skipped_lines(result.skipped))


def _signed(impact: float) -> str:
    size = words.number(round(abs(impact)) if abs(impact) >= 10 else abs(impact))
    return f"+{size}" if impact > 0 else f"-{size}"
