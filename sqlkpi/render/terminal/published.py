"""The objects that were published or removed, under the database that holds them."""

from itertools import groupby

from rich.console import Group, RenderableType
from rich.table import Table

from sqlkpi.render.terminal.parts import text
from sqlkpi.results.published import Published


def draw(result: Published) -> RenderableType:
    parts: list[RenderableType] = []
    for database, objects in groupby(result.objects, key=lambda each: each.database):
        table = Table.grid(padding=(0, 2))
        for is_name in (True, True, False):
            table.add_column(no_wrap=is_name)
        for each in objects:
            table.add_row(text(each.kind, "dim"), text(each.name, "cyan"), text(each.holds))
        parts += [text(f"{result.action} {database}", "bold"), table]
    return Group(*parts)
