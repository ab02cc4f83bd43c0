"""DuckDB's exceptions as sqlkpi's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from sqlkpi.errors import Error, InputError, UsageError


class BadRowsError(InputError):
    """A query met rows that it could not parse or convert."""


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException) as error:
        raise UsageError(message_of(error)) from error
    except (duckdb.DataError, duckdb.InvalidInputException) as error:
        raise BadRowsError(message_of(error)) from error
    except duckdb.OutOfMemoryException as error:
        raise Error(
            f"Out of memory: raise --memory-limit or lower --threads. {str(error).splitlines()[0]}"
        ) from error
    except duckdb.Error as error:
        raise (BadRowsError if "GZIP" in str(error) else Error)(message_of(error)) from error


def message_of(error: duckdb.Error) -> str:
    """DuckDB's words, without its prefix and its excerpt of SQL that the user never wrote."""
    text = re.sub(r"^[A-Za-z ]+ Error: ", "", str(error))
    return re.split(r"\n+LINE \d+:|\n\s*Candidate functions", text)[0].strip()
