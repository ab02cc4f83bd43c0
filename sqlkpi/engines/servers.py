"""Tells a server from a file, and connects to it. No message here repeats a URL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlkpi.engines.base import EngineOptions
from sqlkpi.errors import UsageError

if TYPE_CHECKING:
    from sqlkpi.engines.remote import RemoteEngine

# SQLAlchemy's `postgresql+psycopg://` is what many have at hand.
_POSTGRES = re.compile(r"\s*postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_SPARK = re.compile(r"\s*sc://", re.IGNORECASE)
# Any other address that may hold a password must not be repeated as a missing file's name.
_OTHER = re.compile(r"\s*(?:jdbc:|[\w+]+:/.*:.*@|(?:.*[ ?&;])?password\s*=)", re.IGNORECASE)


def is_server(given: object) -> bool:
    if isinstance(given, str):
        return any(pattern.match(given) for pattern in (_POSTGRES, _SPARK, _OTHER))
    return type(given).__module__.startswith("pyspark.")


def connect(given: Any, options: EngineOptions) -> "RemoteEngine":
    """`given` is a URL or a SparkSession. The server is first called when a query runs."""
    if isinstance(given, str) and (scheme := _POSTGRES.match(given)):
        with _extra("postgres", "PostgreSQL"):
            from sqlkpi.engines.postgres import PostgresEngine
        return PostgresEngine(f"postgresql://{given[scheme.end() :].strip()}", options)
    if isinstance(given, str) and not _SPARK.match(given):
        raise UsageError(
            "That address is not one that sqlkpi reads. "
            "Give postgresql://user@host:5432/database or sc://host:15002."
        )
    with _extra("spark", "Spark"):
        from sqlkpi.engines.spark import SparkEngine

        return SparkEngine(given, options)


@contextmanager
def _extra(extra: str, product: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UsageError(
            f"{product} needs a driver that is not installed: pip install 'sqlkpi[{extra}]'"
        ) from error
