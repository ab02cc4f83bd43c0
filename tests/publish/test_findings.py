"""What is published from the other verbs: segments, causes and scores."""

import pytest

import sqlkpi
from sqlkpi.api.searching import Searching
from tests.publish.shop import BY, assert_same, objects, query

SCORES = ["visit_id", "probability", "prediction", "leaf"]


def test_stored_findings_equal_the_verbs_and_find_what_was_planted(published):
    with sqlkpi.open(published, "converted", time="day") as visits:
        segments, why = visits.segments(BY), visits.why(BY)
    stored = query(published, "FROM kpi_segments ORDER BY rank")
    assert_same(stored, segments.rows, segments.rows[0].keys() - {"segment"})
    assert "device = Tablet" in [row["segment"] for row in stored]
    causes = query(published, "FROM kpi_causes ORDER BY rank")
    assert_same(causes, why.rows, why.rows[0].keys() - {"segment"})
    assert "channel = Email" in causes[0]["segment"]
    assert (causes[0]["period_after"], causes[0]["after"]) == ("2026-03-09..2026-03-15", why.after)


def test_findings_that_are_supplied_are_not_searched_for_again(db, monkeypatch):
    with sqlkpi.open(db, "converted", time="day") as visits:
        found = visits.where("region = 'Pune'").segments(["device"])
        why = visits.why(["channel"], period="day")
        monkeypatch.delattr(Searching, "segments")
        visits.publish(BY, segments=found, causes=why)
    assert_same(query(db, "FROM kpi_segments"), found.rows, ["where", "n"])
    assert_same(query(db, "FROM kpi_causes"), why.rows, ["where", "effect"])
    assert query(db, "SELECT max(n) AS n FROM kpi_tree") == [{"n": 6000}]


def test_data_too_short_for_causes_gets_a_note(db):
    made = sqlkpi.open(db, "converted", time="day", where="day < '2026-02-05'").publish(BY)
    assert "kpi_causes" not in objects(db)
    assert "kpi_trend" in objects(db)
    [note] = [note for note in made.notes if note.startswith("kpi_causes is left out")]
    assert "2026-02-04" in note
    assert "--before" not in note


def test_scored_rows_equal_scikit_learn_in_every_client(published, frame, client):
    model = sqlkpi.open(published, "converted", time="day").train(BY, db=False)
    found = client(published, "SELECT probability FROM kpi_scored ORDER BY visit_id")
    expected = model.to_sklearn().predict_proba(frame)[:, 1]
    assert [row["probability"] for row in found] == pytest.approx(expected, abs=1e-12)


def test_scores_follow_the_newest_model_and_new_rows(db, publish):
    publish(db)
    assert "kpi_scored" not in objects(db)
    with sqlkpi.open(db, "converted") as visits:
        for by in (["channel"], ["device", "seconds"]):
            model = visits.train(by)
            query(db, "INSERT INTO visits (visit_id, device) SELECT count(*), 'TV' FROM visits")
            scored = query(db, "FROM kpi_scored ORDER BY visit_id")
            assert_same(scored, model.predict(db).rows, SCORES)
        visits.unpublish()
    assert objects(db) == {"visits", "kpi_rules", "kpi_metrics"}


def test_a_model_of_another_kpi_scores_nothing(db, publish):
    sqlkpi.open(db, "converted").train(BY)
    with pytest.raises(sqlkpi.UsageError, match="--replace"):
        publish(db, "revenue")
    made = publish(db, "revenue", replace=True)
    assert "kpi_scored" not in objects(db)
    assert any("model is of converted" in note for note in made.notes)


def test_training_succeeds_where_the_rows_cannot_be_scored(db, frame, tmp_path, publish):
    rows = tmp_path / "rows.parquet"
    frame.drop(columns="device").to_parquet(rows)
    publish(rows, by=["region"], db=db)
    for _ in ("a column is missing", "the file is gone"):
        model = sqlkpi.open(db, "converted").train(["device"])
        assert any("kpi_scored is left out" in note for note in model.notes)
        assert "kpi_scored" not in objects(db)
        assert query(db, "FROM kpi_rules")
        rows.unlink(missing_ok=True)
