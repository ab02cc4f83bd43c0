import tomllib

import pytest
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli
from sqlkpi.jobs.config_file import read_job
from sqlkpi.jobs.init import _as_written
from sqlkpi.jobs.secrets import Secrets
from tests.jobs.shop import CONFIG, visits_of


def job_of(folder, text, encoding="utf-8"):
    (folder / "sqlkpi.toml").write_text(text, encoding=encoding, newline="")
    return read_job(folder / "sqlkpi.toml", Secrets())


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('perod = "day"', "no key perod. Did you mean 'period'"),
        ('[report]\nouput = "a.html"', "no key report.ouput. Did you mean 'output'"),
        ('[report]\nperiod = "day"', "Move it above the first"),
        ("[[alert]]\nbellow = 1", r"no key \[\[alert\]\] 1.bellow. Did you mean 'below'"),
        ("[alert]\nbelow = 1", "with two brackets"),
        ("[[alert]]", "needs one of below"),
        ("[[alert]]\nbelow = 1\nalpha = 0.1", "alpha, which goes with change"),
        ('[[alert]]\nbelow = "2%"', "below should be a valid number"),
        ('[[alert]]\nbelow = 1\nname = "kip"', "no KPI named 'kip'"),
        ('[kpis.a]\nby = "device"', "kpis.a.kpi is missing"),
        ('[kpis."../a"]\nkpi = "x"', "a name takes a letter"),
        ('[kpis.KPI]\nkpi = "x"', "same name"),
        ('period = "year"', "no period 'year'"),
        ("threads = []", "threads should be a valid integer"),
        ('[report]\noutput = "shop.duckdb"', "must end in one of"),
        ('where = "${SQLKPI_NOT_SET}"', "SQLKPI_NOT_SET is empty or not set"),
        ("where = 'open", "not valid TOML.*line"),
    ],
)
def test_a_slip_is_named(tmp_path, more, message):
    with pytest.raises(sqlkpi.UsageError, match=message):
        job_of(tmp_path, f"{CONFIG}{more}\n\n# 'the end'\n")


def test_a_file_saved_on_windows_with_options_spelt_as_on_the_command_line(tmp_path):
    text = f'{CONFIG}week-start = "sunday"\nmissing = "-"\nmemory-limit = "1GB"'
    job = job_of(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig")
    config = job.config
    assert (job.source, job.db) == (tmp_path / "data", tmp_path / "shop.duckdb")
    assert (config.week_start, config.reading.missing) == ("sunday", ("-",))
    assert config.engine.memory_limit == "1GB"


def test_further_kpis_inherit_what_they_leave_out(tmp_path):
    job = job_of(tmp_path, f'{CONFIG}where = "x"\n[kpis.volume]\nkpi = "count(*)"\nby = "device"')
    volume = job.config.measures["volume"]
    assert (volume.kpi, volume.by, volume.where) == ("count(*)", ("device",), "x")


def test_variables_are_filled_in_and_hidden_again():
    secrets = Secrets({"PW": "a@b/c", "HOOK": "jsons://host/T0123456789/x", "DIR": "exports"})
    assert secrets.expand("postgresql://me:${PW}@host/db") == "postgresql://me:a%40b%2Fc@host/db"
    assert secrets.expand("${DIR}/$${DIR}") == "exports/${DIR}"
    secrets.expand("${HOOK}")
    told = secrets.hide("a@b/c, a%40b%2Fc and POST /T0123456789/x")
    assert told == "${PW}, ${PW} and POST /${HOOK}/x"


def test_init_writes_what_run_reads(shop, monkeypatch):
    monkeypatch.chdir(shop.folder)
    arguments = ["init", "data/*.csv", "--kpi", "converted", "-o", "jobs/weekly.toml"]
    assert CliRunner().invoke(cli, arguments).exit_code == 0
    path = shop.folder / "jobs" / "weekly.toml"
    written = tomllib.loads(path.read_text())
    assert (written["source"], written["time"]) == ("../data/*.csv", "day")
    assert written["by"] == ["device", "region"]
    assert "# Left out: visit_id (id)" in path.read_text()
    again = CliRunner().invoke(cli, arguments)
    assert (again.exit_code, "--replace" in again.stderr) == (2, True)
    assert sqlkpi.run(path).kpis[0].period == "2026-03-09..2026-03-15"


def test_every_example_in_the_written_file_is_valid(shop, monkeypatch):
    for variable in ("SMTP_PASSWORD", "SLACK_URL"):
        monkeypatch.setenv(variable, "unused")
    text = sqlkpi.init(shop.folder / "data", "converted", output=shop.config, replace=True).text
    lines = [
        line[2:] if line.startswith("# [") or line.split(" ")[2:3] == ["="] else line
        for line in text.splitlines()
    ]
    config = job_of(shop.folder, "\n".join(lines)).config
    assert (len(config.measures), len(config.alert), len(config.notify.urls)) == (2, 3, 2)


def test_names_from_the_data_stay_text_in_the_written_file(tmp_path):
    names = {"device": 'a"\\${HOME}', "visit_id": 'x\ndb = "other" id'}
    visits_of(0).rename(columns=names).to_parquet(tmp_path / "a.parquet")
    path = sqlkpi.init(tmp_path / "a.parquet", "converted", output=tmp_path / "sqlkpi.toml").path
    config = read_job(path, Secrets()).config
    assert (config.by[0], config.db) == (names["device"], "sqlkpi.duckdb")


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("postgresql://me:p@ss@host/db", "postgresql://me:${SQLKPI_PASSWORD}@host/db"),
        (
            "postgresql://host/db?password=x&a=b",
            "postgresql://host/db?password=${SQLKPI_PASSWORD}&a=b",
        ),
        (
            "sc://host:15002/;token=x;user_id=a@b",
            "sc://host:15002/;token=${SQLKPI_TOKEN};user_id=a@b",
        ),
        ("postgresql://me@host:5432/db", "postgresql://me@host:5432/db"),
    ],
)
def test_init_writes_no_password(tmp_path, url, written):
    assert _as_written(url, tmp_path) == written


def test_advice_on_an_option_names_its_key(shop):
    shop.path(0).write_bytes(
        "day,region,device,converted\n2026-03-02,Zürich,PC,1\n".encode("cp1252")
    )
    with pytest.raises(sqlkpi.InputError, match=r"set encoding at the top of sqlkpi\.toml"):
        shop.run(14)
