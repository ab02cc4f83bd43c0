"""A model of merged cells and long lists of labels is the same on each engine."""

import pyarrow as pa
import pytest

import sqlkpi
from sqlkpi.query import leaves
from tests.model.made import BY, visits


def test_a_merged_model_trains_and_scores_alike(site, monkeypatch, nothing_held):
    frame = visits(9000, pages=500).reset_index(names="visit_id")
    site.create(
        "many_pages",
        pa.Table.from_pandas(frame.astype({"channel": object, "page": object, "plan": object})),
    )
    expected = sqlkpi.open(frame, "converted").train(BY, cells=400)
    scores = expected.predict(keep="visit_id").rows
    monkeypatch.setattr(leaves, "_MOST_WALKED", 0)
    assert leaves.is_quicker_looked_up(expected.result.model, len(frame))
    with site.open("many_pages", "converted") as there:
        model = there.train(BY, cells=400, db=False)
        assert model.rows == expected.rows
        assert model.metrics["holdout"] == pytest.approx(expected.metrics["holdout"])
        walked = model.predict(keep="visit_id").rows
        model.predict(keep="visit_id", db=site.source, into="page_scores")
    assert sorted(walked, key=lambda row: row["visit_id"]) == scores
    looked_up = site.run(
        "SELECT visit_id, probability, prediction, leaf FROM page_scores ORDER BY 1"
    )
    assert list(map(tuple, looked_up)) == [tuple(row.values()) for row in scores]
    site.run("DROP TABLE many_pages")
    site.run("DROP TABLE page_scores")
