import pytest

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.query.dialects import to_sql


@pytest.fixture
def statements(monkeypatch):
    """The SQL that DuckDB is given, as it is run."""
    run, seen = DuckDBEngine._run, []

    def watched(engine, statement, collect):
        seen.append(statement if isinstance(statement, str) else to_sql(statement))
        return run(engine, statement, collect)

    monkeypatch.setattr(DuckDBEngine, "_run", watched)
    return seen
