"""A session of sqlkpi's own on a Spark Connect server. Its URL may hold a token."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlkpi.errors import UsageError

# PySpark's default keeps trying a server that is down for ten minutes.
_RETRIES = 4
_LOST = ("UNAVAILABLE", "RETRIES_EXCEEDED", "INVALID_HANDLE.SESSION", "stopped SparkContext")


@dataclass(frozen=True)
class SparkAddress:
    place: str
    url: str = field(repr=False)
    channel: Any = field(repr=False, compare=False)

    def open(self) -> Any:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        # Not through the builder, which would make it the program's active session.
        session = SparkSession(self.channel)
        session.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES, max_backoff=1000)])
        return session

    def close(self, session: Any, *, is_lost: bool) -> None:
        # Not `stop`, which also ends a local server that the user's own session started.
        if not is_lost:
            with suppress(Exception):
                session.client.release_session()
        with suppress(Exception):
            session.client.close()


def parse_url(url: str) -> SparkAddress:
    # Its modules warn of pandas 3 as they load. Results reach sqlkpi through Arrow alone.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
    from pyspark.sql.connect.client.core import DefaultChannelBuilder

    url = f"sc://{url.strip().partition('://')[2]}"
    channel = None
    # Not chained: PySpark's message quotes the URL. A login would be taken for the host.
    with suppress(Exception):
        if not set("@;") & set(url.split("/")[2]) and not url.partition("/;")[0].count("@"):
            channel = DefaultChannelBuilder(url)
    if channel is None:
        raise UsageError(
            "The Spark Connect URL cannot be read. "
            "Write it as sc://host:15002, or sc://host:15002/;token=TOKEN;use_ssl=true."
        )
    return SparkAddress(f"sc://{channel.endpoint}", url, channel)


def is_unreachable(error: Exception) -> bool:
    is_network = isinstance(error, ConnectionError) or type(error).__name__ == "Py4JNetworkError"
    return is_network or any(mark in str(error)[:300] for mark in _LOST)
