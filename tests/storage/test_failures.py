"""A real process is killed, interrupted, locked out or left without disk."""

import os
import signal
import subprocess
import sys
import time

import duckdb
import pytest

resource = pytest.importorskip("resource")

ROWS = 1_000_000
COMMAND = [sys.executable, "-c", "from sqlkpi.cli.main import main; main()"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.csv"
    rows = f"SELECT md5(n::VARCHAR) AS k, n, n % 2 AS new FROM range({ROWS}) AS numbers(n)"
    duckdb.connect().execute(f"COPY ({rows}) TO '{path}'")
    return path


def start(shop, path, *options, **keywords):
    arguments = [*COMMAND, "load", path, "--db", shop.db, "--table", "visits", *options]
    return subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **keywords)


def wait_until_rows_are_written(shop, process):
    """Large transactions write their blocks to the file long before they commit."""
    size = shop.db.stat().st_size
    while shop.db.stat().st_size == size:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)


@pytest.mark.parametrize("mode", ["--append", "--replace"])
@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_stopped_load_leaves_the_earlier_state(sent, mode, shop, large):
    shop.load("1.csv", "k,n\na,1\n")
    # A shell that runs the tests in the background has its children ignore Ctrl-C.
    hears = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    process = start(shop, large, mode, "--threads", "1", **hears)
    wait_until_rows_are_written(shop, process)
    process.send_signal(sent)
    _, errors = process.communicate()
    assert process.returncode == (130 if sent == signal.SIGINT else -sent)
    assert "Traceback" not in errors
    assert shop.sql() == [("a", 1)]
    assert shop.load(large).rows == ROWS + 1


@pytest.mark.parametrize("is_new", [True, False])
def test_a_full_disk_leaves_the_earlier_state(is_new, shop, large):
    if not is_new:
        shop.load("1.csv", "k,n\na,1\n")
    room = 5000 if is_new else shop.db.stat().st_size + 1_000_000

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = start(shop, large, "--append", preexec_fn=fill_disk)
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "File too large" in errors
    assert "--debug" not in errors
    assert not shop.db.exists() if is_new else shop.sql() == [("a", 1)]
    assert shop.load(large).rows == ROWS + (not is_new)


def test_a_lock_gives_status_75_and_names_the_holder(shop):
    path = shop.save("1.csv", "k,n\na,1\n")
    with duckdb.connect(shop.db):
        process = start(shop, path, "--wait", "0.3")
        _, errors = process.communicate()
    assert process.returncode == 75
    assert f"PID {os.getpid()}" in errors


def test_loads_that_start_together_wait_and_add_each_file_once(shop):
    paths = [shop.save(f"{n}.csv", f"k,n\na,{n % 2}\n") for n in range(4)]
    processes = [start(shop, path, "--append") for path in paths]
    assert [(each.communicate()[1], each.returncode) for each in processes] == [("", 0)] * 4
    assert sorted(shop.sql()) == [("a", 0), ("a", 1)]


def test_a_file_larger_than_the_memory_limit(shop, large):
    wide = shop.folder / "wide.csv"
    duckdb.connect().execute(f"COPY (SELECT repeat(k, 4) AS k, n FROM '{large}') TO '{wide}'")
    assert wide.stat().st_size > 130_000_000
    assert shop.load(wide, memory_limit="128MB", threads=1).rows == ROWS
