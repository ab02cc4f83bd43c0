import duckdb
import pytest

import sqlkpi


class Shop:
    """A folder of exports, and the database they go into."""

    def __init__(self, folder):
        self.folder, self.db = folder, folder / "shop.duckdb"

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load(self, name, content=None, **options):
        if content is not None:
            self.save(name, content)
        return sqlkpi.load(self.folder / name, self.db, "visits", **{"append": True, **options})

    def sql(self, statement="FROM visits"):
        with duckdb.connect(self.db) as connection:
            return connection.execute(statement).fetchall()

    def types(self):
        return {name: kind for name, kind, *_ in self.sql("DESCRIBE visits")}


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path.resolve())
