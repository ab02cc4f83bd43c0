"""What --sql prints runs as it is in the real client, and gives the command's numbers."""

import json

import pytest
from click.testing import CliRunner

from sqlkpi.cli.main import cli
from tests.publish.shop import BY, ESTIMATE, GAINS, assert_same, objects, query

ASKED = ("--kpi", "converted", "--by", ",".join(BY))
SCORES = ["visit_id", "probability", "prediction", "leaf"]
CAUSES = ["effect", "kpi_before", "kpi_after", "share_before", "share_after"]


def printed(*arguments):
    done = CliRunner().invoke(cli, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def csv(tmp_path_factory, frame):
    path = tmp_path_factory.mktemp("printed") / "visits.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("kind", ["database", "csv"])
@pytest.mark.parametrize(
    ("call", "columns"),
    [
        (("tree", *ASKED), ["depth", *ESTIMATE]),
        (("tree", "--kpi", "revenue", "--by", "seconds", "--where", "device <> 'x'"), ESTIMATE),
        (("tree", "--auto", *ASKED), ["depth", *ESTIMATE]),
        (("gain", *ASKED), GAINS),
        (("segments", *ASKED), ["n", "kpi", "ci_low", "ci_high", "lift", "impact"]),
        (("rows", "--limit", "5", "--where", "region IS NULL"), ["visit_id", "day", "seconds"]),
        (("why", *ASKED, "--time", "day"), CAUSES[1:]),
        (("why", *ASKED, "--time", "day", "--breakdown", "channel"), CAUSES),
    ],
    ids=lambda each: " ".join(each[:2]),
)
def test_a_verb(loaded, csv, command_line_client, kind, call, columns):
    source, db = (loaded, loaded) if kind == "database" else (csv, None)
    expected = json.loads(printed(*call, source, "--format", "json"))["rows"]
    sql = printed(*call, source, "--sql")
    assert expected
    assert sql.count("\n") > 3
    found = [row for each in sql.split(";\n\n") for row in command_line_client(db, each)]
    if call[0] == "why":
        # Its queries give a segment one row for both kinds of effect.
        for row in expected:
            wanted = pytest.approx([row[name] for name in columns])
            names = [f"{row['kind']}_effect" if name == "effect" else name for name in columns]
            assert any([each.get(name) for name in names] == wanted for each in found), found
    else:
        assert_same(found, expected, columns)


def test_train_and_predict(db, csv, tmp_path, command_line_client):
    training = printed("train", db, *ASKED, "--sql")
    printed("train", db, *ASKED)
    printed("predict", db)
    expected = query(db, "FROM kpi_predictions")
    for sql in (
        training,
        printed("predict", db, "--sql"),
        printed("predict", csv, "--db", db, "--sql"),
    ):
        assert_same(command_line_client(db, sql), expected, SCORES, in_order=False)


def test_publish_prints_its_views_and_writes_nothing(db, published):
    sql = printed("publish", db, *ASKED, "--time", "day", "--sql")
    assert objects(db) == {"visits"}
    query(db, sql)
    for name in ("kpi_tree", "kpi_gain", "kpi_trend"):
        expected = query(published, f"FROM {name}")
        assert_same(query(db, f"FROM {name}"), expected, expected[0])
    printed("unpublish", "--db", db)
    assert objects(db) == {"visits"}
