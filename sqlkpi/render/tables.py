"""A result's rows as CSV, Markdown, a DataFrame, Parquet or xlsx."""

import csv
import datetime as dt
import io
import re
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import LimitError
from sqlkpi.query.dialects import to_sql
from sqlkpi.query.names import literal, named, own
from sqlkpi.render.words import printable
from sqlkpi.results.base import Columns, Table, plain

if TYPE_CHECKING:
    from pandas import DataFrame

FORMULA_START = r"^(\s*[=+@-]|[\t\r])"
"""What makes a spreadsheet take text for a formula, unless it is a PLAIN_NUMBER."""
PLAIN_NUMBER = r"^[+-]?[0-9]*\.?[0-9]*$"

_SHEET_ROWS = 1_048_576
_EXACT_IN_A_SHEET = 10**15


def as_csv(table: Table) -> str:
    page = io.StringIO()
    rows = ([csv_cell(value) for value in row] for row in (table.names, *table.rows))
    csv.writer(page, lineterminator="\n").writerows(rows)
    return page.getvalue()


def csv_cell(value: object) -> object:
    if isinstance(value, str):
        is_formula = re.match(FORMULA_START, value) and not re.match(PLAIN_NUMBER, value)
        return f"'{value}" if is_formula else value
    return str(value).lower() if isinstance(value, bool) else _defined(value)


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*\[\]|~$]|(?<!\w)_|_(?!\w))", r"\\\1", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_markdown(table: Table) -> str:
    def cell(value: object) -> str:
        if isinstance(value := _defined(value), float):
            return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.2f}"
        return "" if value is None else markdown_text(str(value))

    lines = [
        map(cell, table.names),
        ["---"] * len(table.names),
        *(map(cell, r) for r in table.rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_frame(table: Table) -> "DataFrame":
    import pandas as pd

    if isinstance(table.rows, Columns):
        columns = table.rows.columns
    else:
        columns = list(zip(*table.rows, strict=True)) or [()] * len(table.names)
    series = (_series(each) if isinstance(each, tuple) else _unmasked(each) for each in columns)
    return pd.DataFrame(dict(zip(table.names, series, strict=True)), copy=False)


def _unmasked(array: Any) -> Any:
    import numpy as np
    import pandas as pd

    values, is_missing = np.ma.getdata(array), np.ma.getmaskarray(array)
    if values.dtype.kind == "f":
        return np.where(is_missing | np.isinf(values), np.nan, values)
    if values.dtype.kind == "O":
        return pd.array(np.where(is_missing, np.array(None), values), dtype="str")
    if values.dtype.kind == "i" and not is_missing.any():
        return values.astype("int64")
    return _series(tuple(array.tolist()))


def _series(values: tuple[Any, ...]) -> Any:
    import numpy as np
    import pandas as pd

    kinds = set(map(type, values))
    # Left to itself, pandas turns whole numbers into floats beside a gap.
    if kinds == {int, type(None)}:
        return pd.array(values)
    if kinds <= {float, int, type(None)} and kinds != {int}:
        numbers = np.array(values, dtype=float)
        return np.where(np.isinf(numbers), np.nan, numbers)
    if kinds <= {str, type(None)}:
        return pd.array(np.array(values, dtype=object), dtype="str")
    return np.array(values) if kinds == {int} else pd.Series(values)


def write_parquet(table: Table, path: Path) -> None:
    frame = as_frame(table).set_axis([f"c{at}" for at in range(len(table.names))], axis=1)
    rows = exp.select(*map(named, map(own, frame.columns), table.names)).from_("result")
    engine = DuckDBEngine()
    with engine.registered("result", frame):
        engine.execute(f"COPY ({to_sql(rows)}) TO {to_sql(literal(str(path)))} (FORMAT parquet)")
    engine.close()


def write_xlsx(table: Table, path: Path) -> None:
    import xlsxwriter

    if len(table.rows) >= _SHEET_ROWS:
        raise LimitError(f"A sheet holds {_SHEET_ROWS - 1:,} rows. Write CSV or Parquet instead.")
    with xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        formats: dict[type, Any] = {
            dt.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            dt.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(table.names) - 1, 14)
        for row, values in enumerate((table.names, *table.rows)):
            for column, value in enumerate(map(_defined, values)):
                is_long_id = isinstance(value, int) and abs(value) >= _EXACT_IN_A_SHEET
                if type(value) in formats:
                    sheet.write_datetime(row, column, value, formats[type(value)])
                elif isinstance(value, int | float | Decimal) and not is_long_id:
                    sheet.write(row, column, value)
                elif value is not None:
                    # Never `write`, which makes formulas and links out of text.
                    sheet.write_string(row, column, str(value), None if row else bold)


def _defined(value: object) -> object:
    return plain(value) if isinstance(value, float) else value
