import json
from dataclasses import replace

import duckdb
import pytest
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.dialects import to_sql
from sqlkpi.render.report import report_text
from sqlkpi.results.report import FindingName
from tests.engines.tables import approximately

BY = "region,device,browser,channel,landing_page"


def test_the_parts_are_the_verbs_own_answers(shop, shop_report):
    report = shop_report.result
    assert report.gain.to_dict()["rows"] == approximately(shop.gain(BY).rows)
    assert report.why.to_dict()["rows"] == approximately(shop.why(BY, min_n=10).rows)
    assert report.segments.to_dict()["rows"] == approximately(shop.segments(BY, top=5).rows)
    assert set(report.model.rules) == set(shop.train(BY).result.rules)


def test_it_leads_with_the_change_and_its_causes(shop_report):
    page = report_text(shop_report.result)
    opening = page[page.index("<header>") : page.index("</header>")]
    why = shop_report.result.why
    assert f"fell from {why.before:.2%} to {why.after:.2%}" in opening
    assert all(word in opening for word in ("Safari", "Mobile", "Social"))
    parts = ("trend", "why", "explorer", "gain", "segments", "model", "notes")
    places = [page.index(f'<section id="{part}"') for part in parts]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "kpi, time, parts",
    [
        ("converted", None, "explorer gain segments model"),
        ("revenue", "day", "trend why explorer gain segments model"),
        ("sum(revenue) / sum(pages)", "day", "trend why explorer gain segments"),
        ("sum(revenue)", "day", "trend why explorer"),
        ("count(distinct person)", "day", "trend explorer"),
    ],
)
def test_a_part_that_does_not_apply_is_left_out(visits, kpi, time, parts):
    columns = ["day", "region", "device", *(name for name in visits if name in kpi)]
    report = sqlkpi.open(visits[columns], kpi, time=time).report().result
    assert list(report.parts()) == parts.split()
    assert ('id="gain"' in report_text(report)) == ("gain" in parts)
    assert report_text(report, "markdown").startswith("# ")


@pytest.mark.parametrize("kpi", ["converted", "max(converted)"])
def test_without_a_dimension_there_is_still_a_trend(visits, kpi):
    report = sqlkpi.open(visits[["day", "converted"]], kpi, time="day").report().result
    assert report.overall.n == len(visits) and (report.why is not None) == (kpi == "converted")
    assert 'id="trend"' in report_text(report) and 'id="explorer"' not in report_text(report)


@pytest.mark.parametrize(
    "kpi, name",
    [
        ("revenue", "Average revenue is"),
        ("sum(revenue)", "Total revenue is"),
        ("sum(converted) / sum(pages)", "The ratio of converted to pages is"),
        ("sum(revenue) * 2", "sum(revenue) * 2 is"),
        ("age > 60", "The rate of age > 60 is"),
    ],
)
def test_the_kpi_is_named_in_words(visits, kpi, name):
    assert repr(sqlkpi.open(visits, kpi).report(by="device", model=False)).startswith(name)


def test_a_kpi_that_does_not_add_up_still_leads_with_its_change(visits):
    weeks = visits.groupby(visits.day.map(lambda day: day.isocalendar().week)).person.nunique()
    report = sqlkpi.open(visits, "count(distinct person)", time="day").report(by="device")
    assert f"went from {weeks.iloc[-2]} to {weeks.iloc[-1]}" in repr(report)


def test_the_source_is_grouped_once(visits, monkeypatch):
    """Beside that, only its first rows and the ends of its integer columns are looked at."""
    scans, run = [], DuckDBEngine._run

    def spy(engine, statement, collect):
        sql = statement if isinstance(statement, str) else to_sql(statement)
        if (
            '"frame_' in sql
            and " LIMIT " not in sql
            and not sql.startswith("SELECT COUNT(*), MIN(")
        ):
            scans.append(sql)
        return run(engine, statement, collect)

    monkeypatch.setattr(DuckDBEngine, "_run", spy)
    report = sqlkpi.open(visits, "converted", time="day").report(by="region,device,pages")
    assert len(report.result.parts()) == 6
    assert len(scans) == 1, scans


def test_a_database_is_left_as_it_was(visits, tmp_path):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as connection:
        connection.from_df(visits).create("visits")
    held = path.read_bytes()
    assert sqlkpi.open(path, "converted").report(tmp_path / "a.html", "device").result.model
    assert path.read_bytes() == held


def test_the_folded_sql_runs_on_a_table_called_source(visits, tmp_path):
    visits.to_csv(tmp_path / "visits.csv", index=False)
    opened = sqlkpi.open(tmp_path / "visits.csv", "converted", time="day")
    report = opened.report(by="region,device").result
    with duckdb.connect() as connection:
        connection.register("source", visits)
        found = {
            name: [connection.sql(to_sql(query)).df() for query in part.queries()]
            for name, part in report.parts().items()
        }
    assert found["trend"][0].kpi[1:].tolist() == pytest.approx([p.kpi for p in report.trend.points])
    assert found["gain"][0].gain.tolist() == pytest.approx([g.gain for g in report.gain.gains])


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_a_runs_marks_are_shown(shop_report, format):
    report = shop_report.result
    names = report.findings()
    assert FindingName("rate down", "browser = Safari, device = Mobile") in names
    marked = replace(
        report,
        statuses=dict.fromkeys([*names, FindingName("rate up", "region = Delhi")], "ongoing"),
        resolved=(FindingName("rate down", "region = <Pune>"),),
        alerts=("Nothing has arrived <today>.",),
    )
    text = report_text(marked, format)
    assert text.count(">ongoing<" if format == "html" else "(ongoing)") >= len(names)
    assert "Still ongoing: the rise in region = Delhi." in text
    assert "the fall in region = &lt;Pune&gt;" in text and "arrived &lt;today&gt;." in text


def test_markdown_keeps_markup_as_text(hostile):
    report = sqlkpi.open(hostile, "<u>won", time="day").report(title="<b>Mine").result
    prose, _, folded = report_text(report, "markdown").partition("<details>")
    assert report.why.causes and "&lt;/script&gt;" in prose
    assert "<" not in prose and "[a](" not in prose and "$x$" not in prose
    assert folded.count("```sql") == folded.count("</details>")


def test_the_command_writes_by_extension(visits, tmp_path):
    visits.to_csv(tmp_path / "visits.csv", index=False)
    call = ["report", str(tmp_path / "visits.csv"), "--kpi", "converted", "--by", "device"]
    for name, start in (
        ("a.html", "<!doctype html>"),
        ("a.md", "# The conversion"),
        ("a.json", "{"),
    ):
        done = CliRunner().invoke(cli, [*call, "--no-model", "-o", str(tmp_path / name)])
        assert (done.exit_code, done.stdout) == (0, ""), done.output
        assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)
    assert json.loads((tmp_path / "a.json").read_text())["rows"][0]["n"] == len(visits)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"output": "report.pdf"}, "must end in"),
        ({"min_n": -1}, "--min-n"),
        ({"min_n": float("nan")}, "--min-n"),
        ({"after": "2026-03-09..2026-03-15"}, "--time"),
        ({"period": "fortnight"}, "period"),
    ],
)
def test_a_wrong_call_is_refused(visits, options, message):
    with pytest.raises(sqlkpi.UsageError, match=message):
        sqlkpi.open(visits, "converted").report(**options)


def test_the_source_is_never_overwritten(visits, tmp_path):
    path = tmp_path / "visits.json"
    visits.to_json(path, orient="records", lines=True, date_format="iso")
    held = path.read_bytes()
    with pytest.raises(sqlkpi.UsageError, match="overwrite"):
        sqlkpi.open(path, "converted").report(path, "device")
    assert path.read_bytes() == held


def test_a_trained_model_is_shown_and_not_trained_again(visits):
    opened = sqlkpi.open(visits, "converted")
    report = opened.report(by="device", model=opened.train("region", depth=1, no_prune=True))
    assert [rule.rule.split()[0] for rule in report.result.model.rules] == ["region"] * 2


@pytest.mark.parametrize(
    "verb, given",
    [
        ("report", {"output": ["device"]}),
        ("report", {"model": "kpi"}),
        ("report", {"min_n": "3"}),
        ("tree", {"top": "3"}),
        ("tree", {"by": "age", "bins": "3"}),
        ("gain", {"alpha": "0.1"}),
        ("segments", {"depth": "2"}),
        ("train", {"depth": 2.5}),
        ("rows", {"limit": "3"}),
    ],
)
def test_an_argument_of_the_wrong_type_is_a_usage_error(visits, verb, given):
    with pytest.raises(sqlkpi.UsageError):
        getattr(sqlkpi.open(visits, "converted"), verb)(**given)
