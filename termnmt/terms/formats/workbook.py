"""Tables in XLSX workbooks."""

import datetime
import errno
import io
import logging
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import openpyxl
from lxml import etree
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.formats import table
from termnmt.terms.formats.layout import find_header
from termnmt.terms.formats.options import ReadOptions
from termnmt.text import files, limits
from termnmt.text.tables import Row

logger = logging.getLogger(__name__)

_MAX_ROWS = 1_048_576  # of a sheet, in Excel


def read(options: ReadOptions) -> Iterator[Entry]:
    """Every visible sheet with a header that fits; if none has a header, the first with two columns."""
    sheets = _sheets(options)
    headed = [name for name, rows in sheets.items() if find_header(rows, options)]
    errors, used = [], []
    for name in headed or sheets:
        try:
            entries = table.read_rows(iter(sheets[name]), options)
        except TermnmtError as error:
            errors.append(error)
            continue
        used.append(name)
        yield from entries
        if not headed:
            break
    if errors and not used:
        raise errors[0]
    if unused := [name for name in sheets if name not in used]:
        logger.warning("%s: sheets without the header of a glossary, not read: %s", options.path, unused)


def _sheets(options: ReadOptions) -> dict[str, list[Row]]:
    data = io.BytesIO(files.read_bytes(options.path))
    try:
        _check_parts(zipfile.ZipFile(data), options)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(data, read_only=True, data_only=True, keep_links=False)
            sheets = {s.title: list(_rows(s)) for s in book.worksheets if s.sheet_state == "visible"}
    except TermnmtError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises
        raise options.error(f"not a readable XLSX workbook ({error}); save it again as .xlsx") from None
    return {name: rows for name, rows in sheets.items() if rows}


def _check_parts(archive: zipfile.ZipFile, options: ReadOptions) -> None:
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()), options.path)
    for member in archive.infolist():
        with archive.open(member) as part:  # openpyxl would expand the entities that a DTD declares
            if member.filename.endswith(".xml") and b"<!DOCTYPE" in part.read(2**16).replace(b"\0", b""):
                raise options.error(f"entities are not expanded, and {member.filename} has a DTD")


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, row in enumerate(sheet.iter_rows(max_row=_MAX_ROWS), 1):
        cells = [_text(cell) for cell in row[: limits.COLUMNS]]
        if "".join(cells).strip():
            yield number, cells + [""] * (2 - len(cells))


def _text(cell: Any) -> str:
    """The cell much as Excel shows it."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        return f"{value:.15g}".zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).replace("_x000D_", "")


def write(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    write_rows(table.to_rows(entries, langs), path)


def write_rows(rows: Sequence[Iterable[object]], path: Path) -> None:
    if len(rows) > _MAX_ROWS:
        raise TermnmtError(f"an XLSX sheet holds at most {_MAX_ROWS:,} rows; write a .tsv file")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        for row in rows:
            sheet.append([_text_cell(sheet, value) if isinstance(value, str) else value for value in row])
        book.save(data := io.BytesIO())
    except etree.SerialisationError as error:  # the sheet passes through a temporary file
        with suppress(Exception):  # or its writer would fail again when it is collected
            sheet.close()
        raise OSError(errno.EIO, f"{error} in the temporary folder; is the disk full?") from None
    path.write_bytes(data.getvalue())


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
    cell.data_type = "s"  # also when it starts with =
    cell.number_format = "@"
    return cell
