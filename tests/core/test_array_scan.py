"""Many stored rows are grouped by ENUMs of the labels in a few. No other label may be lost."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import sqlkpi

ROWS = 60_000
AWKWARD = ["", " ", "|", "|a", "a", "A", "it's", "NULL", "é", "a\0b"]


@pytest.fixture(autouse=True)
def small_is_many(monkeypatch):
    monkeypatch.setattr("sqlkpi.cells.storage._MANY_ROWS", 1)


def visits_with(early, late):
    """The `late` labels are in none of the rows that are glanced at."""
    rng = np.random.default_rng(0)
    pages = rng.choice(np.array(early, object), ROWS)
    pages[ROWS // 2 : -ROWS // 4] = rng.choice(np.array(early + late, object), ROWS // 4)
    sites = rng.choice(["x", "y"], ROWS)
    return pd.DataFrame({"page": pages, "site": sites, "y": rng.integers(0, 2, ROWS)})


def stored(frame, folder, form):
    if form == "files":
        frame[: ROWS // 3].to_parquet(folder / "1.parquet")
        frame[ROWS // 3 :].to_parquet(folder / "2.parquet")
        return folder
    frame.to_parquet(path := folder / "visits.parquet")
    if form == "table":
        with duckdb.connect(folder / "shop.duckdb") as connection:
            connection.execute(f"CREATE TABLE visits AS FROM '{path}'")
        return folder / "shop.duckdb"
    return path


def leaves(tree):
    return {
        (row["segment"]["page"], row["segment"]["site"]): (row["n"], round(row["n"] * row["kpi"]))
        for row in tree.rows
        if row["depth"] == 2
    }


def counted(frame):
    cells = frame.groupby(["page", "site"], dropna=False)["y"].agg(["size", "sum"])
    return {
        (None if pd.isna(page) else page, site): (n, k) for (page, site), n, k in cells.itertuples()
    }


@pytest.mark.parametrize("form", ["file", "files", "table"])
@pytest.mark.parametrize(
    ("early", "late"),
    [
        (["a", "b"], []),
        (["a", "b"], [None, "c"]),
        (["a", None], ["", "|a"]),
        (AWKWARD, ["z"]),
        ([*AWKWARD, None], []),
    ],
)
def test_every_label_is_counted(tmp_path, statements, form, early, late):
    frame = visits_with(early, late)
    visits = sqlkpi.open(stored(frame, tmp_path, form), kpi="y", threads=2)
    filtered = visits.where("page IS DISTINCT FROM 'a'").tree(["page", "site"])
    assert leaves(filtered) == counted(frame[frame["page"] != "a"])
    assert leaves(visits.tree(["page", "site"])) == counted(frame)
    assert any('"page") AS TEXT) AS ENUM' in sql for sql in statements)


def test_other_labels_keep_their_weights_and_amounts(tmp_path, statements):
    frame = visits_with(["a", "b"], [None, "c"])
    frame = frame.assign(times=frame.index % 3, spent=frame.index % 7 - 0.5, size=frame.index % 2)
    by, options = ["page", "size", "upper(site)"], {"kpi": "spent", "weight": "times", "threads": 1}
    found = sqlkpi.open(stored(frame, tmp_path, "file"), **options).tree(by).df()
    assert any("AS ENUM" in sql for sql in statements)
    pd.testing.assert_frame_equal(found, sqlkpi.open(frame, **options).tree(by).df())


def test_a_subquery_may_read_a_column_of_the_filter(tmp_path):
    frame = visits_with(["a", "b"], ["c"]).rename(columns={"site": "host"})
    visits = sqlkpi.open(stored(frame, tmp_path, "file"), kpi="y", threads=1).where("host > ''")
    found = visits.tree(["page", "lower((SELECT host)) AS site"])
    assert leaves(found) == counted(frame.rename(columns={"host": "site"}))


@pytest.mark.parametrize("form", ["file", "files", "table"])
def test_sorted_labels_are_not_guessed(tmp_path, statements, form):
    frame = visits_with([f"page {at:02}" for at in range(40)], []).sort_values("page")
    visits = sqlkpi.open(stored(frame, tmp_path, form), kpi="y", threads=2)
    assert leaves(visits.tree(["page", "site"])) == counted(frame)
    assert not any('"page") AS TEXT) AS ENUM' in sql for sql in statements)


@pytest.mark.parametrize("collation", ["", "COLLATE nocase"])
def test_a_users_connection_keeps_its_collation_and_settings(tmp_path, statements, collation):
    frame = visits_with(["a", "A", "b"], ["B"])
    frame.to_parquet(tmp_path / "visits.parquet")
    with duckdb.connect(tmp_path / "shop.duckdb", config={"threads": 2}) as connection:
        connection.execute(f"CREATE TABLE visits (page TEXT {collation}, site TEXT, y INT)")
        connection.execute(f"INSERT INTO visits FROM '{tmp_path}/visits.parquet'; CHECKPOINT")
        connection.execute("SET perfect_ht_threshold = 5")
        found = leaves(sqlkpi.open(connection, kpi="y").tree(["page", "site"]))
        assert connection.sql("SELECT current_setting('perfect_ht_threshold')").fetchall() == [(5,)]
    if collation:
        found = {(page.lower(), site): counts for (page, site), counts in found.items()}
        frame["page"] = frame["page"].str.lower()
    assert found == counted(frame)
    assert any("ENUM" in sql for sql in statements) != bool(collation)


@pytest.mark.parametrize("late", [[], [None, "new"]])
def test_many_stored_rows_are_scored_as_scikit_learn_would(tmp_path, statements, late):
    frame = visits_with([*AWKWARD, None], [])
    frame["y"] = np.random.default_rng(1).random(ROWS) < frame["page"].rank(pct=True).fillna(0.2)
    model = sqlkpi.open(frame, kpi="y").train(["page", "site"])
    new = visits_with(["a", "A", "|"], AWKWARD + late)
    scored = model.predict(stored(new, tmp_path, "file"))
    expected = model.to_sklearn().predict_proba(new)[:, 1]
    assert scored.df()["probability"].tolist() == pytest.approx(expected.tolist())
    assert len(set(expected)) > 3
    assert scored.unseen == ({"page": (new["page"] == "new").sum()} if late else {})
    assert any("MAP_EXTRACT_VALUE" in sql for sql in statements)


@pytest.mark.parametrize("name", ["file_row_number", "file_index", "rowid"])
@pytest.mark.parametrize("form", ["file", "table"])
def test_a_column_named_like_storages_own(tmp_path, form, name):
    frame = visits_with(["a", "b"], ["c"]).assign(**{name: "text"})
    visits = sqlkpi.open(stored(frame, tmp_path, form), kpi="y", threads=2)
    assert leaves(visits.tree(["page", "site"])) == counted(frame)


def test_footers_of_a_column_with_a_twin_in_another_case(tmp_path):
    frame = pd.DataFrame({"page": ["a", "b"], "y": [1, 0], "Y": [7, 9]})
    for name in ("1.parquet", "2.parquet"):
        frame.to_parquet(tmp_path / name)
    assert sqlkpi.open(tmp_path, kpi="y").tree(["page"]).kpi_kind == "rate"


def test_scores_keep_their_order_under_a_filter_that_is_a_join():
    frame = visits_with(["a", "b"], [])[:3000].assign(at=range(3000))
    visits = sqlkpi.open(frame, kpi="y")
    chosen = visits.where('"at" % 9 IN (SELECT 8 - range % 5 FROM range(300000))')
    scored = visits.train(["page"]).predict(chosen).df()
    assert scored["at"].tolist() == [at for at in range(3000) if at % 9 > 3]
