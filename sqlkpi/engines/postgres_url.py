"""A PostgreSQL URL, checked so that no part of its password can reach a message."""

import os
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from sqlkpi.errors import UsageError

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class PostgresAddress:
    place: str
    parameters: dict[str, Any] = field(repr=False)


def parse_url(url: str) -> PostgresAddress:
    authority, _, rest = url.removeprefix("postgresql://").partition("/")
    login = authority.rpartition("@")[0]
    # libpq would read the rest of such a password as the host or database, and errors name those.
    if "@" in login or "?" in login.partition(":")[0] or "@" in rest.partition("?")[0]:
        raise _malformed()
    if "password=" in authority + rest.partition("?")[0]:
        raise _malformed()
    try:
        given: dict[str, Any] | None = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        given = None  # Not chained: libpq's message quotes the URL.
    if given is None or not set(str(given.get("port", ""))) <= set("0123456789,"):
        raise _malformed()

    def setting(name: str, variable: str, default: str = "") -> str:
        return str(given.get(name) or os.environ.get(variable) or default)

    host = setting("host", "PGHOST", setting("service", "PGSERVICE", "localhost"))
    database = setting("dbname", "PGDATABASE", setting("user", "PGUSER"))
    defaults = {
        "connect_timeout": setting("connect_timeout", "PGCONNECT_TIMEOUT", str(_CONNECT_SECONDS)),
        "fallback_application_name": "sqlkpi",
        # Without these, a server that vanishes is waited for during two hours.
        "keepalives_idle": 30,
        "keepalives_interval": 10,
    }
    return PostgresAddress(
        f"postgresql://{host}:{setting('port', 'PGPORT', '5432')}/{database}",
        defaults | given | {"client_encoding": "UTF8"},
    )


def _malformed() -> UsageError:
    return UsageError(
        "The PostgreSQL URL cannot be read. Write it as postgresql://user:password@host:5432/db, "
        "with @ / % & and spaces in a password as %40 %2F %25 %26 and %20. "
        "Or leave the password out and set PGPASSWORD."
    )
