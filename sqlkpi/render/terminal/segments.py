"""The best and the worst segments, drawn with bars."""

from rich.console import Group, RenderableType
from rich.text import Text

from sqlkpi.render import words
from sqlkpi.render.terminal.parts import Fitted, bar, skipped_lines, text
from sqlkpi.results.segments import Segments
from sqlkpi.spec.segment import segment_label


def draw(result: Segments) -> RenderableType:
    kpi = result.kpi
    overall = f"{words.kpi_value(kpi, result.overall)} overall, n {words.number(result.n)}"
    title = text(f"Where {kpi.text} stands out ({overall})", "bold")
    if not result.findings:
        return Group(title, text("No segment stands out."), *skipped_lines(result.skipped))
    headers = ("", "n", kpi.kind.value, "95% interval", "lift", "impact", "", "p")
    rows: list[list[Text | str]] = []
    largest = max(abs(finding.impact) for finding in result.findings)
    sides = (("Best", result.best, "green"), ("Worst", result.worst, "red"))
    for heading, findings, colour in sides:
        if findings:
            rows.append([Text(heading, f"bold {colour}"), *[""] * (len(headers) - 1)])
        rows += (
            [
                text(segment_label(finding.segment, short=True)),
                words.number(finding.n),
                words.kpi_value(kpi, finding.kpi),
                Text(words.interval(kpi, finding.ci_low, finding.ci_high), "dim"),
                words.times(finding.lift),
                words.impact(finding.impact),
                bar(finding.impact, largest, colour),
                words.p_value(finding.p_value),
            ]
            for finding in findings
        )
    table = Fitted(headers, rows, left=(0, 6), spare=(4, 6, 7), is_tree=False)
    return Group(title, table, *skipped_lines(result.skipped))
