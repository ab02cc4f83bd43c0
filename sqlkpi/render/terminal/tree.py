"""A KPI tree, drawn with bars."""

from rich.console import Group, RenderableType
from rich.text import Text

from sqlkpi.render import words
from sqlkpi.render.terminal.parts import Fitted, bar, guides, text
from sqlkpi.results.tree import Node, Tree
from sqlkpi.spec.segment import condition_label, last_condition


def draw(tree: Tree) -> RenderableType:
    nodes, kpi = tree.overview(), tree.kpi
    cautions = [words.caution(kpi, node, nodes[0].kpi) for node in nodes]
    sure = [node for node, marks in zip(nodes, cautions, strict=True) if "uncertain" not in marks]
    largest = max((abs(node.kpi or 0) for node in (sure if len(sure) > 1 else nodes)), default=0)
    has_intervals = any(node.ci_low is not None for node in nodes)
    headers = ["", "n", "share", kpi.kind.value, "", "95% interval" if has_intervals else ""]
    rows = [
        [
            Text.assemble((guide, "dim"), text(_label(node), "" if node.depth > 1 else "bold")),
            Text(words.number(node.n)),
            Text(words.percent(node.share, 0)),
            Text(words.kpi_value(kpi, node.kpi)),
            bar(node.kpi, largest, "dim" if "uncertain" in marks else _colour(node, nodes[0])),
            Text(words.interval(kpi, node.ci_low, node.ci_high), "dim"),
            Text(words.times(node.lift)),
            Text(marks, "yellow"),
        ]
        for node, guide, marks in zip(
            nodes, guides([n.depth for n in nodes]), cautions, strict=True
        )
    ]
    table = Fitted([*headers, "lift", ""], rows, left=(0, 4, 7), spare=(2, 6, 5))
    joint = ", " if tree.is_automatic else " › "
    names = joint.join(dimension.name for dimension in tree.dimensions)
    parts: list[RenderableType] = [
        text(kpi.text + (f" by {names}" if names else ""), "bold"),
        table,
    ]
    if tree.unlabelled:
        parts.append(text(f"Rows left out for want of an outcome: {words.number(tree.unlabelled)}"))
    if len(nodes) < len(tree.nodes):
        hint = "Show more with --top N, or all with --format csv."
        parts.append(text(f"The tree has {len(tree.nodes):,} nodes. {hint}", "dim"))
    return Group(*parts)


def _label(node: Node) -> str:
    if not node.segment:
        return "All"
    name, value = last_condition(node.segment)
    if node.is_other and isinstance(value, tuple):
        return f"other {name} ({len(value):,})"
    return condition_label(name, value)


def _colour(node: Node, root: Node) -> str:
    """Green or red only where the interval leaves out the overall value."""
    if root.kpi is None or node.ci_low is None or node.ci_high is None:
        return "cyan"
    return "green" if node.ci_low > root.kpi else "red" if node.ci_high < root.kpi else "cyan"
