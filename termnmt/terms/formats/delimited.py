"""Tables in text files: TSV and CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.formats import table
from termnmt.terms.formats.layout import find_header
from termnmt.terms.formats.options import ReadOptions
from termnmt.text import files, limits
from termnmt.text.tables import Row, csv_rows, guess_delimiter

# Quotes in a TSV are text, as in `"too big to fail" problem`, unless they wrap a whole cell as Excel's do.
# The csv module cannot tell the two apart. No cell holds both tabs and line ends: that is a stray quote.
_QUOTED = r'"((?:[^"\t]++|"")*+|(?:[^"\n]++|"")*+)"(?=[\t\n])'
_TSV_CELL = re.compile(rf"(?:{_QUOTED}|([^\t\n]*+))([\t\n])")
_SPARE_LINES = 100  # for titles and a header


def read(options: ReadOptions) -> Iterator[Entry]:
    text = files.read_text(options.path, options.encoding)
    limits.check_entries(max(map(text.count, "\n\r")) - _SPARE_LINES, options.path)
    lines = files.split_lines(text)
    del text
    limits.check_lines(lines, options.path)
    delimiter = guess_delimiter(lines, options.path)
    rows = _tsv_rows(lines) if delimiter == "\t" else csv_rows(lines, delimiter, options.path)
    return table.read_rows(rows, options)


def _tsv_rows(lines: list[str]) -> Iterator[Row]:
    text = "\n".join([*lines, ""])
    position = taken = 0  # where this line starts in the text, and where the rows so far end
    for number, line in enumerate(lines, 1):
        if position >= taken and '"' not in line:
            yield number, line.split("\t")
        elif position >= taken:
            cells = []
            for cell in _TSV_CELL.finditer(text, position):
                cells.append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
                taken = cell.end()
                if cell[3] == "\n":
                    break
            yield number, cells
        position += len(line) + 1


def write_tsv(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    """Without a header where none is needed, as most tools expect."""
    header, *rows = table.to_rows(entries, langs)
    needed = len(header) > 2 or find_header(table.top_rows(enumerate(rows)), ReadOptions(path, langs))
    write_rows([header, *rows] if needed else rows, path, "\t")


def write_csv(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    write_rows(table.to_rows(entries, langs), path, ",")


def write_rows(rows: Iterable[Sequence[object]], path: Path, delimiter: str) -> None:
    # Excel reads a CSV as UTF-8 only if it starts with a byte-order mark.
    with path.open("w", encoding="utf-8-sig" if delimiter == "," else "utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\r\n" if delimiter == "," else "\n").writerows(
            rows
        )
