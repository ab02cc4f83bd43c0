"""A report's opening sentences."""

from rich.console import Group, RenderableType

from sqlkpi.render import story
from sqlkpi.render.terminal.parts import text
from sqlkpi.results.report import Report
from sqlkpi.spec.segment import segment_label


def draw(report: Report) -> RenderableType:
    points = (
        text(f"  {segment_label(point.segment)}{point.rest}") for point in story.points(report)
    )
    return Group(text(story.headline(report), "bold"), text(story.lead(report)), *points)
