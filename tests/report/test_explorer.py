import itertools

import numpy as np
import pandas as pd
import pytest

import sqlkpi
from sqlkpi.analysis.explorer import planning
from sqlkpi.render.report import report_text

BY = ["region", "device", "age"]
KINDS = [
    {"kpi": "converted"},
    {"kpi": "converted", "weight": "pages"},
    {"kpi": "converted", "unit": "person"},
    {"kpi": "revenue"},
    {"kpi": "sum(converted) / sum(pages)"},
    {"kpi": "sum(revenue) / sum(pages)"},
    {"kpi": "sum(revenue)"},
    {"kpi": "count(distinct person)"},
    {"kpi": "median(age)"},
]


def opened_in_order(explorer, order, node=0, path=()):
    """What a reader sees who splits by `order`, by the values on the way."""
    yield path, explorer.nodes[node]
    for split in explorer.splits.get(node, ()):
        if order and explorer.dimensions[split.dimension] == order[0]:
            for value, child in zip(split.values, split.children, strict=True):
                yield from opened_in_order(explorer, order[1:], child, (*path, value))
            if split.other is not None:
                yield (*path, "other"), explorer.nodes[split.other]


@pytest.mark.parametrize("options", KINDS, ids=lambda options: " ".join(options.values()))
def test_every_node_equals_the_trees_in_any_order(visits, options):
    with sqlkpi.open(visits, **options) as opened:
        report = opened.report(by=BY, min_n=20, model=False).result
        for order in (BY, ["age", "device", "region"]):
            nodes = opened.tree(order, min_n=20).result.nodes
            expected = {
                tuple("other" if isinstance(v, tuple) else v for v in node.segment.values()): node
                for node, later in zip(nodes, [*nodes[1:], nodes[0]], strict=True)
                if node.n >= 20
                # A node with nothing but "other" under it is not split.
                and not (node.is_other and node.share == 1)
            }
            found = dict(opened_in_order(report.explorer, order))
            assert found.keys() == expected.keys()
            assert any("other" in path for path in found)
            for path, node in expected.items():
                assert found[path][:4] == pytest.approx(node[2:6], abs=1e-7), path
    assert 'class="explorer"' in report_text(report)
    assert "## Drill down" in report_text(report, "markdown")


def test_nodes_equal_what_pandas_counts(visits):
    rows = sqlkpi.open(visits, kpi="converted").report(by="region,device", model=False).rows
    found = {
        (row["segment"]["region"], row["segment"]["device"]): (row["n"], row["kpi"])
        for row in rows
        if len(row["segment"]) == 2 and row["segment"]["region"]
    }
    counted = visits.groupby(["region", "device"]).converted.agg(["size", "mean"])
    assert found == {
        key: (n, pytest.approx(rate)) for key, n, rate in counted.itertuples() if n >= 10
    }


def test_nodes_of_more_sets_than_one_query_takes_equal_what_pandas_counts():
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.choice(["x", "y"], (2_000, 7)), columns=list("abcdefg"))
    frame["won"] = random.integers(0, 2, len(frame))
    explorer = sqlkpi.open(frame, kpi="won").report(model=False).result.explorer
    found = {frozenset(segment.items()): node for segment, node in explorer.segments()}
    for names in itertools.combinations("abcdefg", 3):
        for values, won in frame.groupby(list(names)).won:
            node = explorer.nodes[found[frozenset(zip(names, values, strict=True))]]
            assert (node.n, node.kpi) == (len(won), pytest.approx(won.mean()))


def test_the_suggested_dimension_is_the_best_by_gain_at_that_node(visits):
    opened = sqlkpi.open(visits, kpi="converted")
    explorer = opened.report(by=BY, min_n=1, model=False).result.explorer
    suggested = {
        tuple(segment.items()): explorer.dimensions[explorer.splits[node][0].dimension]
        for segment, node in explorer.segments()
        if len(segment) < 2
    }
    for region, best in (("North", "age"), ("South", "device")):
        assert suggested[(("region", region),)] == best
        assert opened.where(f"region = '{region}'").gain("age,device").rows[0]["dimension"] == best


def test_past_fifty_values_the_smallest_become_other():
    frame = pd.DataFrame({"shop": [f"s{at}" for at in range(70) for _ in range(10 + at)]})
    frame["won"] = frame.index % 2
    explorer = sqlkpi.open(frame, kpi="won").report(by="shop", model=False).result.explorer
    [split] = explorer.splits[0]
    assert list(split.values) == [f"s{at}" for at in range(69, 19, -1)]
    assert explorer.nodes[split.other].n == sum(range(10, 30))


def test_a_page_out_of_room_keeps_the_large_nodes_and_marks_the_rest(visits, monkeypatch):
    monkeypatch.setattr(planning, "_MOST_BYTES", 4_000)
    explorer = sqlkpi.open(visits, kpi="converted").report(by=BY, model=False).result.explorer
    assert len(explorer.splits[0]) == 3 and len(explorer.nodes) < 100
    first_level = [node for segment, node in explorer.segments() if len(segment) == 1]
    assert max(first_level, key=lambda node: explorer.nodes[node].n) in explorer.splits
    assert all(len(explorer.splits.get(n, ())) == 2 or n in explorer.bounded for n in first_level)


def test_the_fullest_cube_stays_under_3_mb():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 16, (100_000, 4)), columns=list("abcd"))
    frame["spend"] = random.lognormal(9, 1, len(frame))
    report = sqlkpi.open(frame, kpi="spend").report(min_n=1, model=False).result
    assert report.explorer.bounded
    assert len(report_text(report).encode()) < 3_000_000


def test_online_shoppers(real_data):
    report = sqlkpi.open(real_data / "online_shoppers.csv", kpi="Revenue").report(model=False)
    found = {frozenset(map(str, row["segment"].items())): row for row in report.rows}
    row = found[frozenset(map(str, {"VisitorType": "New_Visitor", "Month": "Nov"}.items()))]
    assert (row["n"], row["kpi"]) == (419, pytest.approx(128 / 419))
    assert len(report.result.explorer.splits[0]) == 17
    assert len(report_text(report.result).encode()) < 3_000_000
