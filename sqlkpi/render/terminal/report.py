"""A report's opening sentences."""

from rich.console import Group, RenderableType

from sqlkpi.render import story
from sqlkpi.render.terminal.parts import text
from sqlkpi.results.report import Report


def draw(report: Report) -> RenderableType:
    points = (text(f"  {point.subject}{point.rest}") for point in story.points(report))
    return Group(text(story.headline(report), "bold"), text(story.lead(report)), *points)
