"""What a search found, as SQL over the source that gives the same numbers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from sqlkpi.query.conditions import segment_condition, value_condition
from sqlkpi.query.lookups import inline_table
from sqlkpi.query.names import as_own, first_of, literal, own, when
from sqlkpi.query.rollup import ESTIMATE, tree_steps
from sqlkpi.query.rows import Rows
from sqlkpi.query.sums import key_names
from sqlkpi.spec.column import ColumnType
from sqlkpi.spec.dimension import Dimension
from sqlkpi.spec.kpi import Kpi
from sqlkpi.spec.segment import Segment, last_condition, segment_label

_NUMBER = "_sqlkpi_segment"


def segments_query(
    rows: Rows,
    kpi: Kpi,
    dimensions: Sequence[Dimension],
    segments: Sequence[Segment],
    unit: exp.Expr | None,
) -> exp.Select:
    """`segment`, `n`, `kpi`, `ci_low`, `ci_high`, `lift` and `impact`, in the order given.

    Segments overlap, so a row is counted once for each that it is in, and as 0 for the whole.
    """
    numbered = list(enumerate([{}, *segments]))
    numbers = inline_table("segment_numbers", [_NUMBER], [[at] for at, _ in numbered])
    copies = rows.select(exp.Star()).join(numbers, join_type="cross", copy=False)
    tests = [(own(_NUMBER).eq(at), segment_condition(each, dimensions)) for at, each in numbered]
    members = replace(rows, origin=copies.subquery("copies"), filters=(first_of(tests),))
    steps = tree_steps(members, kpi, [Dimension("segment", own(_NUMBER), ColumnType.INTEGER)], unit)
    overall = exp.Window(this=exp.Max(this=when(own("dim_1").eq(0), own("kpi"))))
    each = steps.from_last(exp.Star(), as_own(overall, "overall")).where(own("depth").eq(1))
    steps.add("segments", each)
    labels = [(own("dim_1").eq(at), literal(segment_label(each))) for at, each in numbered[1:]]
    query = steps.from_last(
        as_own(first_of(labels), "segment"),
        *map(own, ("n", "kpi", "ci_low", "ci_high")),
        as_own(own("kpi") / exp.Nullif(this=own("overall"), expression=literal(0)), "lift"),
        as_own(own("n") * exp.paren(own("kpi") - own("overall")), "impact"),
    )
    return steps.finish(query.where(own("dim_1") > 0, copy=False).order_by(own("dim_1")))


def route(
    depths: Sequence[int], condition: Callable[[int], exp.Expr], targets: Mapping[int, int]
) -> exp.Expr:
    """The number that `targets` gives the node a row is in, or NULL. No target is under another.

    Nodes are known by their positions in a tree listed with each node before its descendants.
    """
    siblings: dict[int, list[tuple[int, exp.Expr | None]]] = defaultdict(list)
    for at in reversed(range(len(depths))):
        children = siblings.pop(depths[at] + 1, [])
        found = literal(targets[at]) if at in targets else None
        if any(then is not None for _, then in children):
            ifs = [exp.If(this=condition(c), true=then or exp.Null()) for c, then in children[::-1]]
            # Siblings share out their parent's rows, so the longest list need not be spelt.
            longest = max(ifs, key=lambda each: len(each.this.expressions))
            others = [each for each in ifs if each is not longest]
            found = longest.args["true"]
            found = exp.Case(ifs=others, default=found) if others else found
        siblings[depths[at]].append((at, found))
    return siblings[0][0][1] or exp.Null()


def nodes_query(
    rows: Rows,
    kpi: Kpi,
    dimensions: Sequence[Dimension],
    nodes: Sequence[tuple[int, Segment]],
    unit: exp.Expr | None,
) -> exp.Select:
    """`depth`, `segment` and ESTIMATE for any tree, given as depths and segments in its order."""
    depths, expressions = [depth for depth, _ in nodes], {d.name: d.expression for d in dimensions}

    def condition(at: int) -> exp.Expr:
        name, value = last_condition(nodes[at][1])
        return value_condition(expressions[name], value)

    levels = []
    for level in range(1, max(depths) + 1):
        targets = {at: at for at, depth in enumerate(depths) if depth == level}
        levels.append(Dimension("node", route(depths, condition, targets), ColumnType.INTEGER))
    steps = tree_steps(rows, kpi, levels, unit)
    keys = [literal(0), *map(own, key_names(len(levels)))]
    node = first_of([(own("depth").eq(depth), key) for depth, key in enumerate(keys)])
    steps.add("numbered", steps.from_last(exp.Star(), as_own(node, "node")))
    labels = [(at, segment_label(segment)) for at, (_, segment) in enumerate(nodes)]
    query = steps.from_last(*map(own, ("depth", "segment", *ESTIMATE)))
    query.join(inline_table("labels", ["node", "segment"], labels), using=["node"], copy=False)
    return steps.finish(query.order_by(own("node"), copy=False))
