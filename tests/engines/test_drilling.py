"""`tree` and `gain` give on each engine what they give on the same rows in memory."""

import pytest

import sqlkpi
from sqlkpi.engines import remote
from tests.engines.tables import LONG_NAME, TABLES, VISITS, approximately

ODD_NAMES = ['Odd `name` "%s"', "select", "n", "depth", "${v}", "geo.region", LONG_NAME]
TREES = {
    "rate": ("visits", "converted", ["region", "device"], {}),
    "boolean": ("visits", "bought", ["is_new", "fee"], {}),
    "yes or no": ("visits", "answer", ["day"], {}),
    "condition": ("visits", "plan = 'pro'", ["age"], {"where": "region >= 'a'"}),
    "mean with NaN": ("visits", "score", ["region"], {}),
    "decimal mean by ranges": ("visits", "spend", ["score"], {}),
    "ratio that is a rate": ("visits", "sum(wins) / sum(tries)", ["device"], {}),
    "ratio": ("visits", "sum(spend) / sum(tries)", ["device"], {}),
    "sum": ("visits", "sum(spend)", ["region"], {"weight": "tries"}),
    "distinct count": ("visits", "count(distinct visitor)", ["region", "device"], {}),
    "median": ("visits", "median(age)", ["region"], {}),
    "unit": ("visits", "converted", ["region"], {"unit": "visitor"}),
    "no match": ("visits", "converted", ["region"], {"where": "age < 0"}),
    "no rows": ("nothing", "bought", ["region", "age"], {}),
    "odd names and values": ("awkward", "Won?", ODD_NAMES, {}),
    "single precision": ("awkward", "Won?", ["single"], {}),
}
GAINS = {
    "chosen": ("visits", "converted", None, {}),
    "classes": ("visits", "plan", ["region", "device", "is_new"], {}),
    "mean": ("visits", "spend", ["device", "fee"], {"weight": "tries"}),
    "no rows": ("nothing", "bought", ["region"], {}),
    "odd names and values": ("awkward", "Won?", ODD_NAMES, {}),
}


def assert_same(site, verb, table, kpi, by, options, **asked):
    expected = getattr(sqlkpi.open(TABLES[table], kpi, **options), verb)(by=by, **asked)
    with site.open(table, kpi, **options) as visits:
        found = getattr(visits, verb)(by=by, **asked)
    assert found.to_dict() == approximately(expected.to_dict())
    return found


@pytest.mark.parametrize("case", TREES)
def test_tree(site, case):
    assert_same(site, "tree", *TREES[case])


@pytest.mark.parametrize("case", GAINS)
def test_gain(site, case):
    assert_same(site, "gain", *GAINS[case])


@pytest.mark.parametrize("case", ["rate", "mean with NaN", "no rows", "odd names and values"])
def test_tree_wholly_on_the_server(server, nothing_held, case):
    assert_same(server, "tree", *TREES[case])


@pytest.mark.parametrize("case", ["classes", "mean"])
def test_gain_wholly_on_the_server(server, nothing_held, case):
    assert_same(server, "gain", *GAINS[case])


def test_too_many_cells_are_not_sent(server, monkeypatch):
    monkeypatch.setattr(remote, "MOST_HELD_CELLS", 20)
    with server.open("visits", "bought") as visits:
        gains = visits.gain(by=["visitor"]).rows
        assert visits.scope.source.engine.rows_received < 100
    assert gains == approximately(sqlkpi.open(VISITS, "bought").gain(by=["visitor"]).rows)


def test_ten_times_the_rows_bring_back_no_more(server):
    def received(copies):
        query = " UNION ALL ".join(["SELECT region, device, bought FROM visits"] * copies)
        with sqlkpi.open(server.source, "bought", query=query) as visits:
            assert visits.tree(by=["region", "device"]).rows[0]["n"] == 6000 * copies
            return visits.scope.source.engine.rows_received

    assert 0 < received(10) == received(1) < 50


def test_folded_tree(site):
    assert_same(site, "tree", *TREES["distinct count"], top=2)


def test_tree_agrees_with_pandas(site):
    counted = VISITS.to_pandas().groupby("device")["converted"].agg(["count", "mean"])
    rows = site.open("visits", "converted").tree(by=["device"]).rows[1:]
    found = [[row["segment"]["device"], row["n"], row["kpi"]] for row in rows]
    assert found == approximately(list(counted.itertuples()))


@pytest.mark.parametrize("case", ["rate", "decimal mean by ranges", "odd values"])
def test_printed_sql_runs_as_it_is(site, case):
    odd = ("awkward", "Won?", ["select"], {"where": "n IN ('${x}', 'back\\slash', '%s', 'it''s')"})
    table, kpi, by, options = TREES.get(case, odd)
    tree = site.open(table, kpi, **options).tree(by=by)
    found = sorted(row[1 + len(by) :][:2] for row in site.run(tree.sql))
    assert len(found) > 4
    assert [list(row) for row in found] == approximately(
        sorted((row["n"], row["kpi"]) for row in tree.rows)
    )


def test_sql_printed_from_a_file_reads_the_table_of_its_name(server, tmp_path):
    VISITS.to_pandas().to_csv(tmp_path / "visits.csv", index=False)
    gain = sqlkpi.open(tmp_path / "visits.csv", "converted").gain(by=["device", "region"])
    found = [list(row[:3]) for row in server.run(gain.to_sql(server.dialect))]
    assert found == approximately([[r["dimension"], r["n_values"], r["gain"]] for r in gain.rows])


def test_each_where_selects_its_node(site):
    visits = site.open("awkward", "Won?")
    nodes = visits.tree(by=["select"]).rows[1:]
    chosen = visits.where(" OR ".join(node["where"] for node in nodes[::2]))
    assert [row["segment"] for row in chosen.tree(by=["select"]).rows[1:]] == [
        node["segment"] for node in nodes[::2]
    ]


def test_query_is_in_the_engines_own_sql(site):
    halved = {"duckdb": "age // 40", "postgres": "age / 40", "spark": "age DIV 40"}[site.dialect]
    query = f"SELECT {halved} AS band, bought FROM visits"
    rows = sqlkpi.open(site.source, "bought", query=query).tree(by=["band"]).rows
    assert [row["segment"].get("band") for row in rows] == [None, 0, 1, 2]


def test_a_wrong_table_is_named_with_the_nearest(site):
    with pytest.raises(sqlkpi.UsageError, match="Did you mean 'visits'"):
        site.open("visitz", "converted").tree(by=["region"])
    with pytest.raises(sqlkpi.UsageError, match="Pick one with --table"):
        site.open(None, "converted").tree(by=["region"])
    assert site.open("VISITS", "converted").tree(by=["region"]).rows[0]["n"] == 5938
