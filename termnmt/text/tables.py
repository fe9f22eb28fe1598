"""Rows of delimited text, for glossaries and corpora alike."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from termnmt.errors import StrPath, TermnmtError

Row = tuple[int, list[str]]  # the line and the cells

MAX_TITLES = 3  # lines of one cell at the top of a file without a header


def is_csv(path: StrPath) -> bool:
    return ".csv" in map(str.lower, Path(path).suffixes)


def guess_delimiter(lines: list[str], path: StrPath) -> str:
    """The one that divides most of the first lines, and most evenly."""
    top = [line[:10_000] for line in islice(filter(str.strip, lines), 200)]

    def score(delimiter: str) -> tuple[int, int]:
        widths = [len(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))) for line in top]
        return sum(width > 1 for width in widths), -len(set(widths))

    best = max("\t,;", key=score)
    return best if is_csv(path) or (not score("\t")[0] and 2 * score(best)[0] > len(top)) else "\t"


def csv_rows(lines: list[str], delimiter: str, path: StrPath) -> Iterator[Row]:
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise TermnmtError(f"not valid CSV ({error}); check the quotes", path, number) from None


def cells_of(rows: Sequence[Row], column: int) -> list[str]:
    return [cells[column].strip() if column < len(cells) else "" for _, cells in rows]
