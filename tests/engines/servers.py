"""A real PostgreSQL and a real Spark on loopback, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "Zq7-open-sesame"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
"""For a JVM that sees only small tables."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _postgres_programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if found is None:
        raise RuntimeError("PostgreSQL is not installed. Run .ci/engines.")
    return Path(found).resolve().parent


@contextmanager
def postgres_server(*settings):
    """Yields its owner's URL. Its collation is English, as most real databases' is."""
    programs, port = _postgres_programs(), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="sqlkpi-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        run(
            *("initdb", "--username=owner", "--pwfile=password", "--auth=scram-sha-256"),
            *("--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"),
            "--no-sync",
        )
        local = ("listen_addresses=127.0.0.1", f"port={port}", "unix_socket_directories=")
        options = " ".join(f"-c {each}" for each in (*local, "fsync=off", *settings))
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql://owner:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def spark_server(master="local[2]", settings=None):
    """Yields a SparkSession, and the URL of a Spark Connect server in the same JVM."""
    import pyspark
    from pyspark.sql import SparkSession

    port = free_port()
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    with tempfile.TemporaryDirectory(prefix="sqlkpi-spark-") as folder:
        builder = SparkSession.builder.master(master).config(
            map={
                "spark.driver.host": "127.0.0.1",
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.ui.enabled": "false",
                "spark.ui.showConsoleProgress": "false",
                "spark.log.level": "OFF",
                "spark.sql.shuffle.partitions": "2",
                "spark.sql.warehouse.dir": f"{folder}/warehouse",
                "spark.sql.catalogImplementation": "in-memory",
                "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
                "spark.connect.grpc.binding.address": "127.0.0.1",
                "spark.connect.grpc.binding.port": str(port),
                **(settings or {}),
            }
        )
        spark = builder.getOrCreate()
        try:
            yield spark, f"sc://127.0.0.1:{port}"
        finally:
            spark.stop()
