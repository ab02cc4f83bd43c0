"""Generated visits for the benchmarks, made once and kept in a scratch folder."""

import os
import random
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

FOLDER = Path(os.environ.get("SQLKPI_BENCH_DATA", Path(tempfile.gettempdir()) / "sqlkpi-bench"))


@dataclass(frozen=True)
class Shape:
    """Skewed dimensions `d1`, `d2`, ..., then `day` (10 weeks), `converted` and `revenue`.

    The seed picks each dimension's number of values and its effect, and whether it has long labels,
    gaps, and a label too rare to be in the first rows. Every fourth dimension after the first four
    is a number, and with more than eight dimensions the sixth has 10,000 values.
    """

    rows: int = 10_000_000
    width: int = 4
    seed: int = 0
    first_row: int = 0

    @property
    def dimensions(self) -> list[str]:
        return [f"d{at + 1}" for at in range(self.width)]

    @property
    def numeric(self) -> list[str]:
        return self.dimensions[7::4]

    def label(self, name: str, value: object) -> str:
        is_long = random.Random(f"{self.seed} {name}").random() < 0.3
        return f"{name}_value_{value}{' with a longer name' * is_long}"

    def fresh_rows(self, rows: int) -> "Shape":
        """Other visits to the same shop."""
        return replace(self, rows=rows, first_row=self.first_row + self.rows)

    def parquet(self) -> Path:
        return self._made("parquet", f"COPY ({self._select()}) TO '{{}}' (FORMAT parquet)")

    def files(self) -> Path:
        """A glob of ten Parquet files, as pyarrow writes them."""
        from pyarrow import parquet

        folder = self.parquet().with_suffix(".files")
        if not folder.exists():
            (draft := folder.with_suffix(".draft")).mkdir(exist_ok=True)
            table, size = parquet.read_table(self.parquet()), self.rows // 10
            for at in range(10):
                parquet.write_table(table.slice(at * size, size), draft / f"{at}.parquet")
            draft.replace(folder)
        return folder / "*.parquet"

    def csv(self) -> Path:
        return self._made("csv", f"COPY (FROM '{self.parquet()}') TO '{{}}' (FORMAT csv)")

    def database(self) -> Path:
        """Holds the table `visits`."""
        load = f"ATTACH '{{}}' AS db; CREATE TABLE db.visits AS FROM '{self.parquet()}'"
        return self._made("duckdb", load)

    def _made(self, extension: str, statement: str) -> Path:
        path = FOLDER / f"shop-{self.rows}-{self.width}-{self.seed + self.first_row}.{extension}"
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"draft-{os.getpid()}-{path.name}")
            with duckdb.connect() as connection:
                connection.execute("SET enable_progress_bar = false")
                connection.execute(statement.replace("{}", str(draft)))
            draft.replace(path)
        return path

    def _select(self) -> str:
        pick = random.Random(self.seed)

        def uniform() -> str:
            salted = f"xor(hash(i + {self.first_row}), {pick.getrandbits(60)}::UBIGINT)"
            return f"((hash({salted}) >> 11) / 2 ** 53)"

        drawn, shown, effects = [], [], []
        for at, name in enumerate(self.dimensions):
            strength = pick.uniform(0.2, 0.6) if at < 8 else pick.choice([0, 0, 0.15])
            if name in self.numeric:
                drawn.append(f"round(-30 * ln(1 - {uniform()}), 2) AS {name}")
                shown.append(name)
                effects.append(f"{strength} * (ln(1 + {name}) - 3)")
                continue
            values = pick.randint(*[(20, 50), (3, 6), (6, 12), (6, 12)][at % 4])
            if at == 5 and self.width > 8:
                values = 10_000
            drawn.append(f"floor({values} * {uniform()} ** 2.5)::INT AS {name}")
            gaps, rare = pick.choice([0, 0, 0.03]), pick.choice([0, 0, 0, 1e-5])
            label = "'" + self.label(name, f"' || {name} || '") + "'"
            drawn.append(f"{uniform()} AS {name}_luck")
            shown.append(
                f"CASE WHEN {name}_luck < {rare} THEN 'rare' "
                f"WHEN {name}_luck >= {gaps} THEN {label} END AS {name}"
            )
            effects.append(f"{strength} * sin({name} * {pick.uniform(1, 50)}::DOUBLE)")
        effects.append("0.6 * (d2 = 0 AND d3 = 1)::INT")
        rate = f"1 / (1 + exp(3.2 - ({' + '.join(effects)})))"
        return f"""
            SELECT {", ".join(shown)}, DATE '2026-01-05' + (i * 70 // {self.rows})::INT AS day,
                ({uniform()} < {rate})::INT AS converted,
                converted * round(20 - 40 * ln(1 - {uniform()}), 2) AS revenue
            FROM (SELECT i, {", ".join(drawn)} FROM range({self.rows}) AS numbers(i))
        """
