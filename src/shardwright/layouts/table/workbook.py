"""Excel workbooks. A sheet is written as CSV, and then read as any CSV file is."""

import csv
import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, BinaryIO

from shardwright.errors import ShardwrightError, SourceError, UsageError, brief
from shardwright.layouts.base import some
from shardwright.layouts.options import nfc
from shardwright.layouts.table.chunks import TextFile
from shardwright.layouts.table.delimited import Delimited
from shardwright.layouts.table.dialect import Dialect, find_dialect
from shardwright.layouts.table.files import TableFile
from shardwright.sources.archives.limits import check_expansion

_PIECE = 1 << 16


class Workbook(Delimited):
    """One sheet of an .xlsx file. Formulas give the values that were saved with them."""

    row_word = "row"

    def _text_file(self) -> TextFile:
        return TextFile(self.file, None, partial(_as_csv, self.file, self.options.sheet))

    def _find_dialect(self, text: str) -> tuple[Dialect, list[str]]:
        return find_dialect(self.location, text, self.options, is_sheet=True)


def _as_csv(file: TableFile, sheet: str | None) -> Iterator[bytes]:
    text, width = io.StringIO(), 0
    writer = csv.writer(text)
    try:
        for row in _rows(file, sheet):
            width = max(width, len(row))
            writer.writerow(row + [""] * (width - len(row)))
            if text.tell() >= _PIECE:
                yield text.getvalue().encode()
                text.truncate(text.seek(0))
    except ShardwrightError:
        raise
    except Exception as error:  # openpyxl passes on the errors of zip, XML and its own checks.
        raise SourceError(
            f"{file.location} cannot be read as a workbook: {str(error)[:200]}. Save it again as "
            ".xlsx with no password, or save the sheet as CSV."
        ) from None
    yield text.getvalue().encode()


def _rows(file: TableFile, wanted: str | None) -> Iterator[list[str]]:
    with ExitStack() as stack:
        source = stack.enter_context(file.open())
        unpacked = sum(member.file_size for member in zipfile.ZipFile(source).infolist())
        check_expansion(file.location, file.span.length, unpacked)
        sheet = _choose_sheet(stack.enter_context(closing(_load(source))), wanted, file.location)
        results: Iterator[tuple[int, Any]] | None = None
        for number, row in enumerate(_cells(sheet), 1):
            cells = row
            if any(cell.data_type == "f" for cell in row):
                # Among results alone, a formula that was never worked out is just an empty cell.
                if results is None:
                    book = _load(stack.enter_context(file.open()), data_only=True)
                    results = enumerate(_cells(stack.enter_context(closing(book))[sheet.title]), 1)
                cells = next(found for at, found in results if at == number)
                _refuse_unsaved_results(row, cells, file.location)
            texts = list(map(_text, cells))
            while texts and not texts[-1]:
                texts.pop()
            yield texts


def _load(source: BinaryIO, *, data_only: bool = False) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        return openpyxl.load_workbook(source, read_only=True, data_only=data_only, keep_links=False)


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Many programs state a wrong size, and rows past it would be lost.
    rows: Iterator[Any] = sheet.iter_rows()
    return rows


def _choose_sheet(book: Any, wanted: str | None, where: str) -> Any:
    if wanted:
        for sheet in book.worksheets:
            if nfc(sheet.title).strip().casefold() == wanted.casefold():
                return sheet
        raise UsageError(f"{where} has no sheet {brief(wanted)}, but {some(book.sheetnames)}.")
    filled = [
        sheet
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
        and any(cell.value is not None for row in _cells(sheet) for cell in row)
    ]
    if len(filled) > 1:
        raise SourceError(
            f"{where} has several sheets: {some([sheet.title for sheet in filled])}. Say which "
            f"to read, as in --option sheet={brief(filled[0].title)}."
        )
    return (filled or book.worksheets)[0]


def _refuse_unsaved_results(formulas: Any, results: Any, where: str) -> None:
    for formula, result in zip(formulas, results, strict=True):
        if formula.data_type == "f" and result.value is None and result.data_type == "n":
            raise SourceError(
                f"{where}, cell {formula.coordinate}, has a formula whose result was not saved. "
                "Open the workbook in a spreadsheet program, and save it again."
            )


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and "h" not in cell.number_format.lower():
        return str(value).removesuffix(" 00:00:00")
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # A postcode, shown with its zeros.
    return "" if value is None else str(value)
