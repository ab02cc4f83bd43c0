"""One sheet of a workbook, as rows of text."""

import re
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from sqlkpi.engines.base import Row
from sqlkpi.engines.duckdb import DuckDBEngine
from sqlkpi.errors import InputError, listing
from sqlkpi.sources.files.delimited import DelimitedFile
from sqlkpi.sources.files.records import HEAD_ROWS, Record
from sqlkpi.sources.options import ReadOptions
from sqlkpi.spec.column import require_name

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_CLOCK_ONLY = re.compile(r"1899-12-3[01] ")
_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_ROUNDED = re.compile(r"-?0|-?\d+\.\d+")


def open_workbook(path: Path, options: ReadOptions, new_copy: Callable[[], Path]) -> DelimitedFile:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheet = _chosen_sheet(book, path, options)
        records = _records(book, sheet)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot read {path} as a workbook: {reason}") from error
    first, last = options.line_range
    file = DelimitedFile(
        path, records[first - 1 : last], options, new_copy, f"{path}, sheet {sheet!r}"
    )
    if options.sheet is None and len(book.sheet_names) > 1:
        file.notes.append(f"{path}: the sheet {sheet!r} was read. Pick another with --sheet.")
    return file


def _chosen_sheet(book: "ExcelReader", path: Path, options: ReadOptions) -> str:
    names = book.sheet_names
    if options.sheet is not None:
        wanted = str(options.sheet)
        is_number = wanted not in names and wanted.isdecimal() and 0 < int(wanted) <= len(names)
        return names[int(wanted) - 1] if is_number else require_name(wanted, names, "sheet")
    if len(names) == 1:
        return names[0]
    heads = [book.load_sheet(n, header_row=None, n_rows=HEAD_ROWS, dtypes="string") for n in names]
    filled = [head for head in heads if head.visible == "visible" and head.height > 1]
    tables = [head.name for head in filled if head.width > 1] or [head.name for head in filled]
    if len(tables) > 1:
        raise InputError(f"{path} has the sheets {listing(tables)}. Pick one with --sheet.")
    return (tables or names)[0]


def _records(book: "ExcelReader", sheet: str) -> list[Record]:
    # As text, so that no type comes from a sample; and as numbers, as the text has nine decimals.
    texts = _rows(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string"))
    numbers = _rows(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float"))
    return [
        (line, list(map(_cell, text, number)))
        for line, text, number in zip(count(1), texts, numbers, strict=False)
    ]


def _rows(sheet: "ExcelSheet") -> list[Row]:
    if not sheet.width:
        return []
    with closing(DuckDBEngine()) as engine, engine.registered("sheet", sheet):
        return engine.fetch("FROM sheet")


def _cell(text: str | None, number: float | None) -> str:
    if not text:
        return ""
    if number is not None:
        return repr(number) if _ROUNDED.fullmatch(text) and float(text) != number else text
    if _CLOCK_ONLY.match(text):
        return text[11:]
    return text[:10] if _MIDNIGHT.fullmatch(text) else text
