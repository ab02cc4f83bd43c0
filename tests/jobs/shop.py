"""A folder of daily files with known rates, and a configuration over it."""

import datetime as dt
import json
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd

import sqlkpi

MONDAY = dt.date(2026, 3, 2)
RATES = {"Desktop": 0.3, "Mobile": 0.2, "Tablet": 0.1}
CONFIG = """
source = "data"
db = "shop.duckdb"
kpi = "converted"
by = ["region", "device"]
time = "day"
"""


def day(number):
    return MONDAY + dt.timedelta(number)


def visits_of(number, rows=600, rates=RATES):
    random = np.random.default_rng(number)
    device = random.choice(list(rates), rows)
    return pd.DataFrame(
        {
            "visit_id": np.arange(rows) + number * 100_000,
            "day": [day(number)] * rows,
            "region": random.choice(["North", "South", "West"], rows),
            "device": device,
            "converted": (random.random(rows) < pd.Series(device).map(rates)).astype(int),
        }
    )


class Shop:
    def __init__(self, folder, extension="csv"):
        self.folder, self.extension = folder, extension
        self.db, self.config = folder / "shop.duckdb", folder / "sqlkpi.toml"
        self.report_path = folder / "reports" / "kpi.json"
        self.frames = {}
        (folder / "data").mkdir(parents=True)
        self.configure()

    def configure(self, more="", top="", base=CONFIG):
        self.config.write_text(f'{base}{top}\n[report]\noutput = "reports/kpi.json"\n{more}')

    def path(self, number):
        return self.folder / "data" / f"{day(number)}.{self.extension}"

    def write(self, number, frame=None, **how):
        self.frames[number] = frame = visits_of(number, **how) if frame is None else frame
        if self.extension == "parquet":
            frame.to_parquet(self.path(number))
        elif self.extension == "jsonl":
            frame.astype({"day": str}).to_json(self.path(number), orient="records", lines=True)
        else:
            frame.to_csv(self.path(number), index=False)

    def fill(self, numbers, **how):
        for number in numbers:
            self.write(number, **how)
        return self

    def delete(self, number):
        self.path(number).unlink()
        del self.frames[number]

    def rows(self, numbers=None):
        return pd.concat([self.frames[each] for each in numbers or sorted(self.frames)])

    def run(self, as_of=None, **options):
        return sqlkpi.run(self.config, as_of=as_of and day(as_of), **options)

    def report(self):
        return json.loads(self.report_path.read_text())

    def query(self, text):
        with closing(duckdb.connect(self.db, read_only=True)) as connection:
            return connection.sql(text).fetchall()

    def forget(self):
        self.db.unlink()
        self.report_path.unlink()
