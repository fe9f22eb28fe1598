"""Tables in text files: TSV and CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.formats import table
from termnmt.terms.formats.layout import find_header
from termnmt.terms.formats.options import ReadOptions
from termnmt.text import files, limits
from termnmt.text.tables import Row, escape_formula, guess_delimiter, split_rows, unescape_formula

_SPARE_LINES = 100  # for titles and a header


def read(options: ReadOptions) -> Iterator[Entry]:
    text = files.read_text(options.path, options.encoding)
    limits.check_entries(max(map(text.count, "\n\r")) - _SPARE_LINES, options.path)
    lines, may_be_escaped = files.split_lines(text), "'" in text
    del text
    limits.check_lines(lines, options.path)
    rows = split_rows(lines, guess_delimiter(lines, options.path), options.path)
    return table.read_rows(map(_unescaped, rows) if may_be_escaped else rows, options)


def _unescaped(row: Row) -> Row:
    return (row[0], list(map(unescape_formula, row[1]))) if "'" in "".join(row[1]) else row


def write_tsv(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    """Without a header where none is needed, as most tools expect."""
    header, *rows = table.to_rows(entries, langs)
    needed = len(header) > 2 or find_header(table.top_rows(enumerate(rows)), ReadOptions(path, langs))
    write_rows([header, *rows] if needed else rows, path, "\t")


def write_csv(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    write_rows(table.to_rows(entries, langs), path, ",")


def write_rows(rows: Iterable[Sequence[object]], path: Path, delimiter: str) -> None:
    """No cell can run as a formula."""
    rows = ([escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    # Excel reads a CSV as UTF-8 only if it starts with a byte-order mark.
    with path.open("w", encoding="utf-8-sig" if delimiter == "," else "utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\r\n" if delimiter == "," else "\n").writerows(
            rows
        )
