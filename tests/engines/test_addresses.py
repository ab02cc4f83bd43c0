"""No password comes back out, and a missing driver is named."""

import socket
import subprocess
import sys
import traceback

import pytest
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli
from tests.engines.servers import PASSWORD

# Each has the two halves of a secret, around a character that may be taken for a separator.
HEAD, TAIL = "hunter", "sesame"
POSTGRES_URLS = [
    *(f"postgresql://me:{HEAD}{mark}{TAIL}@HOST/db" for mark in ("", "@", "/", "%", "?", "#", " ")),
    f"postgres://me:{HEAD}/x?y={TAIL}@HOST/db",
    f"postgresql+psycopg://me:{HEAD}{TAIL}@HOST/db",
    *(f"postgresql://HOST/db?user=me&password={HEAD}{mark}{TAIL}" for mark in ("", "&", "@", "%")),
    f"postgresql://HOST?password={HEAD}@{TAIL}",
    f"postgresql://HOST/db;password={HEAD}{TAIL}",
]
SPARK_URLS = [
    f"sc://HOST/;token={HEAD}{TAIL}",
    f"sc://HOST/;token={HEAD};{TAIL}",
    f"sc://HOST;token={HEAD}{TAIL}",
    f"sc://me:{HEAD}{TAIL}@HOST",
]
OTHER_ADDRESSES = [
    f"mysql://me:{HEAD}{TAIL}@HOST/db",
    f"jdbc:postgresql://HOST/db?password={HEAD}{TAIL}",
    f"postgresql:/me:{HEAD}{TAIL}@HOST/db",
    f"host=HOST password={HEAD}{TAIL}",
]


@pytest.fixture
def closed_port():
    """Ours, and refusing every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def assert_fails_discreetly(url):
    with pytest.raises(sqlkpi.Error) as raised:
        sqlkpi.open(url, "won", table="visits").tree(by=["region"])
    said = "".join(traceback.format_exception(raised.value))
    assert HEAD not in said and TAIL not in said


@pytest.mark.parametrize("url", POSTGRES_URLS)
def test_a_failing_postgres_url(postgres, closed_port, url):
    assert_fails_discreetly(url.replace("HOST", closed_port))


@pytest.mark.parametrize("url", SPARK_URLS)
def test_a_failing_spark_url(spark, closed_port, url):
    assert_fails_discreetly(url.replace("HOST", closed_port))


@pytest.mark.parametrize("url", OTHER_ADDRESSES)
def test_an_address_of_another_kind(closed_port, url):
    assert_fails_discreetly(url.replace("HOST", closed_port))


def test_a_wrong_password(postgres):
    url = postgres.url.replace(PASSWORD, HEAD + TAIL)
    ran = CliRunner().invoke(cli, ["tree", url, "--kpi", "converted", "--by", "region"])
    assert ran.exit_code == 1
    assert "password authentication failed" in ran.output and HEAD not in ran.output


def test_a_source_is_the_same_however_its_password_is_given(postgres):
    in_query = postgres.url.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}"
    described = []
    for url in (postgres.url, in_query):
        with sqlkpi.open(url, "bought", table="visits") as visits, visits.scope.asking() as reader:
            described.append((repr(visits), reader.source.identity))
    assert described[0] == described[1]
    assert PASSWORD not in str(described)


@pytest.mark.parametrize(
    ("driver", "url", "extra"),
    [("psycopg", "postgresql://HOST/db", "postgres"), ("pyspark", "sc://HOST", "spark")],
)
def test_a_missing_extra_gets_its_install_command(closed_port, driver, url, extra):
    hidden = f"import sys; sys.modules[{driver!r}] = None; import sqlkpi.cli.main as m; m.main()"
    command = [sys.executable, "-c", hidden, "tree", url.replace("HOST", closed_port), "--kpi", "x"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 2
    assert f"pip install 'sqlkpi[{extra}]'" in ran.stderr
