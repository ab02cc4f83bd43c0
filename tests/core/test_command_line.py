import csv
import io
import json
import re
import shlex
import signal
import subprocess
import sys
import time
from functools import partial

import duckdb
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import sqlkpi
from sqlkpi.cli.main import cli
from sqlkpi.jobs import samples

AWKWARD = ["order", "geo.region", 'it\'s "x"', "n", "depth"]


def run(*arguments):
    return CliRunner().invoke(cli, [str(each) for each in arguments])


@pytest.mark.parametrize("verb", cli.list_commands(None))
def test_each_help_ends_with_an_example(verb):
    assert f"sqlkpi {verb}" in run(verb, "--help").stdout.split("Example")[1]


@pytest.mark.parametrize("verb", ["tree", "gain"])
def test_json_is_the_python_result(cases, verb):
    call = run(
        verb,
        cases / "names.csv",
        "--kpi",
        "converted",
        "--by",
        ",".join(AWKWARD),
        "--format",
        "json",
    )
    expected = getattr(sqlkpi.open(cases / "names.csv", kpi="converted"), verb)(by=AWKWARD)
    assert json.loads(call.stdout) == expected.to_dict()


def test_users_columns_give_way_and_formulas_stay_text(cases, tmp_path):
    call = ["tree", cases / "names.csv", "--kpi", "converted", "--by", ",".join(AWKWARD)]
    header, *rows = csv.reader(io.StringIO(run(*call, "--format", "csv").stdout))
    assert header[:7] == ["depth", "order", "geo.region", 'it\'s "x"', "n_", "depth_", "n"]
    assert "'=1+1" in {row[3] for row in rows}
    assert "<b>" not in run(*call, "--format", "markdown").stdout
    assert "<b>sale</b>" in run(*call).stdout
    run(*call, "-o", tmp_path / "tree.xlsx")
    cells = [c for row in openpyxl.load_workbook(tmp_path / "tree.xlsx").active for c in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    run(*call, "-o", tmp_path / "tree.parquet")
    printed = duckdb.sql(run(*call, "--sql").stdout).df()
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "tree.parquet"), printed, check_dtype=False
    )


@given(st.text(min_size=1).filter(lambda name: name.strip() and "\0" not in name), st.text())
def test_any_name_and_value_stay_text(name, value):
    frame = pd.DataFrame({name: [value, value + "x"], "the outcome": [1, 0]})
    visits = sqlkpi.open(frame, kpi="the outcome")
    tree = visits.tree([name])
    [node] = [row for row in tree.rows if row["segment"] == {name: value}]
    assert visits.where(node["where"]).tree([]).rows[0]["kpi"] == 1
    assert not any(character in str(tree) for character in "\x1b\r\x07\x9b\u202e")


def test_an_error_is_one_message_on_standard_error(cases):
    call = run("tree", cases / "pure.csv", "--kpi", "convertd")
    assert (call.exit_code, call.stdout) == (2, "")
    assert call.stderr == "Error: There is no column 'convertd'. Did you mean 'converted'?\n"
    debugged = run("tree", cases / "pure.csv", "--kpi", "convertd", "--debug")
    assert isinstance(debugged.exception, sqlkpi.UsageError)


def test_the_output_never_replaces_the_source(tmp_path):
    path = tmp_path / "visits.csv"
    path.write_text("page,y\na,1\nb,0\n")
    assert run("tree", path, "--kpi", "y", "--by", "page", "-o", path).exit_code == 2
    assert path.read_text() == "page,y\na,1\nb,0\n"


def test_tree_starts_without_the_heavy_libraries(cases):
    call = ["tree", cases / "pure.csv", "--kpi", "converted", "--by", "page"]
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sqlkpi", *call],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "sklearn", "jinja2", "pydantic"}


def test_ctrl_c_stops_a_query_that_would_take_hours(tmp_path):
    duckdb.connect(tmp_path / "empty.duckdb").close()
    endless = "SELECT hash(i) % 2 = 0 AS y FROM range(1000000000000000) AS t(i)"
    script = "from sqlkpi.cli import main, tree; print(flush=True); main.main()"
    call = ["tree", tmp_path / "empty.duckdb", "--query", endless, "--kpi", "y", "--by", "y"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *call],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert process.stderr.read() == b"Interrupted.\n"
        finally:
            process.kill()


@pytest.mark.parametrize("source", ["*.csv", "."])
def test_the_output_never_replaces_one_file_of_the_source(tmp_path, source):
    path = tmp_path / "visits.csv"
    path.write_text("page,y\na,1\nb,0\n")
    assert run("tree", tmp_path / source, "--kpi", "y", "--by", "page", "-o", path).exit_code == 2
    assert path.read_text() == "page,y\na,1\nb,0\n"


def test_sql_goes_to_the_output_file(cases, tmp_path):
    call = ["tree", cases / "pure.csv", "--kpi", "converted", "--by", "page", "--sql"]
    assert run(*call, "-o", tmp_path / "tree.sql").stdout == ""
    assert (tmp_path / "tree.sql").read_text() == run(*call).stdout


@pytest.mark.parametrize(
    ("verb", "rest", "advice"),
    [
        ("tre", [], "Did you mean 'tree'?"),
        ("tree", ["--by", "page,", "device"], "whole value in quotes"),
        ("tree", ["--dialect", "spark"], "Add --sql"),
        ("tree", ["--sql", "-o", "tree.csv"], "must end in .sql"),
    ],
)
def test_a_slip_of_the_hand_gets_its_remedy(cases, verb, rest, advice):
    call = run(verb, cases / "pure.csv", "--kpi", "converted", *rest)
    assert call.exit_code == 2
    assert advice in call.stderr


def test_each_command_that_the_demo_shows_gives_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "shop_visits", partial(samples.shop_visits, 3000))
    monkeypatch.chdir(tmp_path)
    steps = re.findall(r"\$ sqlkpi (.*)\n((?:.+\n|\n(?!#|Open))*)", run("demo", tmp_path).stdout)
    assert len(steps) == 9
    for call, shown in steps[1:-1]:
        assert run(*shlex.split(call)).stdout == shown, call


def test_wide_rows_go_on_below_with_every_value_whole():
    frame = pd.DataFrame({f"column_{at}": [f"Returning_Visitor_{at}"] for at in range(20)})
    assert set(str(sqlkpi.open(frame).rows()).split()) == {*frame.columns, *frame.iloc[0], "1"}


def test_a_long_label_keeps_its_value():
    frame = pd.DataFrame({"a long name " * 9: ["Direct", "Email"], "y": [1, 0]})
    drawn = str(sqlkpi.open(frame, "y").tree(frame.columns[:1]))
    assert "= Direct" in drawn
    assert "= Email" in drawn


def test_pandas_habits_get_a_clear_error(tmp_path):
    frame = pd.DataFrame({"page": ["a", "b"], "y": [1, 0]})
    with pytest.raises(sqlkpi.UsageError, match="kpi takes a column's name"):
        sqlkpi.open(frame, kpi=frame.y)
    with pytest.raises(sqlkpi.UsageError, match="where takes"):
        sqlkpi.open(frame, "y").where(frame.page == "a")
    with pytest.raises(sqlkpi.UsageError, match="load takes files"):
        sqlkpi.load(frame, tmp_path / "shop.duckdb", "visits")
