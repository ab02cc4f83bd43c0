import pandas as pd
import pytest

import sqlkpi


def nodes(source, kpi, by, **options):
    rows = sqlkpi.open(source, kpi=kpi, **options).tree(by).rows
    return {tuple(row["segment"].values()): (row["kpi"], row["n"]) for row in rows}


def test_a_ratio_of_sums_is_pooled(cases):
    assert nodes(cases / "pooled.csv", "sum(orders)/sum(visits)", "page")[()] == (0.2, 10)


def test_a_distinct_count_is_taken_at_each_nodes_grain(cases):
    found = nodes(cases / "distinct.csv", "count(distinct visitor)", "channel")
    assert found == {(): (2, 3), ("web",): (2, 2), ("app",): (1, 1)}


def test_missing_values_are_a_segment_and_missing_outcomes_are_counted(cases):
    found = nodes(cases / "missing.csv", "converted", "channel")
    assert found == {(): (1 / 3, 3), ("web",): (0.5, 2), (None,): (0, 1)}
    assert sqlkpi.open(cases / "missing.csv", kpi="converted").tree("channel").unlabelled == 1


def test_pure_data_gives_no_nan(cases):
    visits = sqlkpi.open(cases / "pure.csv", kpi="converted")
    assert [row["gain"] for row in visits.gain("page,site").rows] == [1, 0]
    for row in visits.where("converted = 0").gain("page,site").rows:
        assert (row["gain"], row["gain_ratio"], row["adjusted_gain"]) == (0, 0, 0)


@pytest.mark.parametrize("kpi", ["converted", "sum(converted)", "count(distinct page)"])
def test_a_filter_that_matches_nothing(cases, kpi):
    tree = sqlkpi.open(cases / "pure.csv", kpi=kpi, where="page = 'z'").tree("page")
    assert [(row["n"], row["kpi"]) for row in tree.rows] == [(0, None)]
    assert "No row matches" in str(tree)


@pytest.mark.parametrize(
    "outcomes",
    [[1, 0], [1.0, 0.0], [True, False], ["YES", "no"], ["y", "N"], [" True", "FALSE"], ["1", "0"]],
)
def test_spellings_of_yes_and_no(outcomes):
    frame = pd.DataFrame({"y": [*outcomes, outcomes[1], outcomes[1]]})
    tree = sqlkpi.open(frame, kpi="y").tree([])
    assert (tree.kpi_kind, tree.rows[0]["kpi"]) == ("rate", 0.25)


def test_na_among_yes_and_no_is_unlabelled():
    tree = sqlkpi.open(pd.DataFrame({"y": ["true", "false", "NA"]}), kpi="y").tree([])
    assert (tree.rows[0]["kpi"], tree.unlabelled) == (0.5, 1)


@pytest.mark.parametrize("yes", [1, True, "yes"])
def test_only_yes_and_blanks_is_refused_but_not_within_one_node(yes):
    no = {1: 0, "yes": "no"}[yes] if yes is not True else False
    frame = pd.DataFrame({"page": ["a", "a", "b"], "y": [yes, None, no]}).convert_dtypes()
    with pytest.raises(sqlkpi.InputError, match="--kpi '\"y\" IS NOT NULL'"):
        sqlkpi.open(frame[:2], kpi="y").tree("page")
    assert nodes(frame, "y", [], where="page = 'a'")[()] == (1, 1)


def test_a_written_out_ratio_treats_blanks_as_sql_does():
    frame = pd.DataFrame({"orders": [1, None], "visits": [4, 6]})
    assert nodes(frame, "sum(orders) / sum(visits)", [])[()] == (0.1, 10)


def test_weights_reach_any_aggregate_or_are_refused():
    frame = pd.DataFrame({"a": [1, 5], "b": [2, 2], "w": [3, 1]})
    assert nodes(frame, "sum(a) - sum(b) + max(a)", [], weight="w")[()] == (5, 4)
    with pytest.raises(sqlkpi.UsageError, match="cannot take --weight"):
        nodes(frame, "median(a)", [], weight="w")
    with pytest.raises(sqlkpi.InputError, match="missing or negative"):
        nodes(frame.assign(w=[1, -1]), "a", [], weight="w")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kpi": "convertd"}, "Did you mean 'converted'"),
        ({"by": "pgae"}, "Did you mean 'page'"),
        ({"by": "landing page"}, "no column 'landing page'"),
        ({"by": "page,page"}, "twice"),
        ({"by": "count(*)"}, "a value of each row"),
        ({"where": "page = a"}, "single quotes"),
        ({"where": "true; DROP TABLE visits"}, "one expression"),
        ({"where": "true) OR (true"}, "not valid SQL"),
        ({"kpi": "SELECT 1"}, "one expression"),
        ({"kpi": "sum(page)"}, "needs numbers"),
        ({"kpi": "abs(" * 200 + "converted" + ")" * 200}, "levels deep"),
        ({"wehre": "true"}, "Did you mean 'where'|no option"),
    ],
)
def test_a_wrong_call_names_its_cause(cases, options, message):
    options = {"kpi": "converted", "by": "page"} | options
    with pytest.raises(sqlkpi.Error, match=message) as raised:
        nodes(cases / "pure.csv", **options)
    assert raised.value.exit_status == 2


def test_gain_refuses_what_it_cannot_serve(cases):
    with pytest.raises(sqlkpi.UsageError, match="does not add up"):
        sqlkpi.open(cases / "distinct.csv", kpi="count(distinct visitor)").gain("channel")


@pytest.mark.parametrize("has_statistics", [True, False])
@pytest.mark.parametrize(
    ("later", "kind", "kpi"),
    [([0, 1], "rate", 0.5), ([0, 3], "mean", 1), ([None] * 2, "rate", 0.5)],
)
def test_the_last_file_can_make_a_rate_a_mean(tmp_path, has_statistics, later, kind, kpi):
    pd.DataFrame({"y": [0, 1]}).to_parquet(tmp_path / "1.parquet")
    last = pd.DataFrame({"Y": later}, dtype="Int64")
    last.to_parquet(tmp_path / "2.parquet", write_statistics=has_statistics)
    tree = sqlkpi.open(tmp_path, kpi="y").tree([])
    assert (tree.kpi_kind, tree.rows[0]["kpi"]) == (kind, kpi)


def test_tree_asks_for_dimensions_where_it_cannot_choose_them(cases):
    with pytest.raises(sqlkpi.UsageError, match=r"for it\. Name the dimensions with --by"):
        sqlkpi.open(cases / "distinct.csv", kpi="count(distinct visitor)").tree()
