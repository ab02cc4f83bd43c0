"""One way to make tables and run SQL on each engine, through its own driver."""

import re

import duckdb
import pyarrow as pa

import sqlkpi


class Site:
    def open(self, table, kpi=None, **options):
        return sqlkpi.open(self.source, kpi, table=table, **options)


class DuckDBSite(Site):
    dialect = "duckdb"

    def __init__(self, path):
        self.source = self.url = str(path)

    def create(self, name, rows):
        with duckdb.connect(self.source) as connection:
            connection.register("given", rows)
            connection.execute(f'CREATE OR REPLACE TABLE "{name}" AS FROM given')

    def run(self, sql):
        with duckdb.connect(self.source) as connection:
            return connection.execute(sql).fetchall()

    def tables(self):
        return {name for (name,) in self.run("SHOW TABLES")}


class PostgresSite(Site):
    dialect = "postgres"

    def __init__(self, url):
        self.source = self.url = url

    def connect(self):
        import psycopg

        return psycopg.connect(self.url, autocommit=True)

    def create(self, name, rows):
        columns = ", ".join(f"{_quoted(f.name)} {_postgres_type(f.type)}" for f in rows.schema)
        self.run(f'DROP TABLE IF EXISTS "{name}" CASCADE; CREATE TABLE "{name}" ({columns})')
        with (
            self.connect() as connection,
            connection.cursor().copy(f'COPY "{name}" FROM STDIN') as copy,
        ):
            for row in rows.to_pylist():
                copy.write_row(list(row.values()))

    def run(self, sql):
        with self.connect() as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def tables(self):
        listed = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'"
        return {name for (name,) in self.run(listed)}


class SparkSite(Site):
    dialect = "spark"

    def __init__(self, session, url):
        self.source, self.url = session, url

    def create(self, name, rows):
        from pyspark.sql.pandas.types import from_arrow_schema

        schema = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
        frame = self.source.createDataFrame(rows if len(rows) else [], schema)
        frame.coalesce(2).write.saveAsTable(name, mode="overwrite")

    def run(self, sql):
        # A session remembers a table's files, and another session may have replaced them.
        for name in re.findall(r"FROM (_sqlkpi_\w+)", sql):
            self.source.catalog.refreshTable(name)
        return [tuple(row) for row in self.source.sql(sql).collect()]

    def tables(self):
        return {row[1] for row in self.run("SHOW TABLES")}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _postgres_type(kind):
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision}, {kind.scale})"
    spelt = {"string": "text", "int64": "bigint", "double": "float8", "float": "float4"}
    return (spelt | {"bool": "boolean", "date32[day]": "date"})[str(kind)]
