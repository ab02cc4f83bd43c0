"""Every query in docs/cookbook.md, in clients that have no sqlkpi, and the map of sql/."""

import hashlib
import re
from pathlib import Path

import numpy as np
import pytest

import sqlkpi
from sqlkpi.jobs.samples import shop_visits
from sqlkpi.query.steps import SQL_FOLDER
from tests.publish.shop import assert_same, query, store

PAGE = (Path(__file__).parents[2] / "docs" / "cookbook.md").read_text(encoding="utf-8")
RECIPES = {
    section.partition("\n")[0]: re.findall(r"```sql\n(.*?)```", section, re.DOTALL)
    for section in PAGE.split("\n## ")[1:]
}
BY = ["channel", "device", "browser"]


@pytest.fixture(scope="module")
def visits():
    return shop_visits(150_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory, visits):
    path = store(tmp_path_factory.mktemp("cookbook") / "shop.duckdb", visits)
    with sqlkpi.open(path, "converted", table="visits", time="day") as opened:
        opened.train(BY, depth=3).predict(db=path, keep=["visit_id"])
        opened.publish(BY)
    return path


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_gives_the_same_rows_in_every_client(demo, client, title):
    assert RECIPES[title]
    for sql in RECIPES[title]:
        expected = query(demo, sql)
        assert expected
        for row in expected:
            row.update({"period": str(row["period"])} if "period" in row else {})
        assert_same(client(demo, sql), expected, expected[0])


def answer(demo, title):
    return query(demo, RECIPES[title][0])


def test_drilling_into_a_region(demo, visits):
    mumbai = visits[visits.region == "Mumbai"]
    expected = mumbai.groupby("device").converted.agg(n="size", kpi="mean").reset_index()
    whole, *devices = answer(demo, "Drill into one region")
    assert whole["n"] == len(mumbai)
    assert_same(devices, expected.to_dict("records"), ["device", "n", "kpi"])


def test_the_worst_big_segment_is_the_planted_one(demo, visits):
    social = visits.converted[visits.channel == "Social"]
    worst = answer(demo, "The worst big segments")[0]
    assert worst["path"] == "channel = Social"
    assert worst["impact"] == pytest.approx(social.sum() - len(social) * visits.converted.mean())


def test_joined_scores_cover_each_visit_once(demo, visits):
    joined = answer(demo, "Join scores to visits")
    assert sum(row["visits"] for row in joined) == len(visits)
    assert sum(row["expected"] for row in joined) == pytest.approx(visits.converted.sum(), rel=0.02)


def test_lift_by_decile(demo, visits):
    model = sqlkpi.load_model(demo)
    ranked = visits.assign(
        score=-model.to_sklearn().predict_proba(visits)[:, 1],
        tie=[hashlib.md5(str(each).encode()).hexdigest() for each in visits.visit_id],
    ).sort_values(["score", "tie"])
    rates = np.reshape(ranked.converted.to_numpy(), (10, -1)).mean(axis=1)
    lifts = [row["lift"] for row in answer(demo, "Lift by decile")]
    assert lifts == pytest.approx(list(rates / visits.converted.mean()))
    assert lifts[0] > 1.5 > 0.7 > lifts[-1]


def test_the_map_of_the_sql_folder_links_every_step():
    linked = re.findall(r"\]\((\S+\.sql)\)", (SQL_FOLDER / "README.md").read_text("utf-8"))
    steps = [path.relative_to(SQL_FOLDER).as_posix() for path in SQL_FOLDER.rglob("*.sql")]
    assert sorted(linked) == sorted(steps)
