"""Rows of delimited text, for glossaries and corpora alike."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import mode

from termnmt.errors import StrPath, TermnmtError

Row = tuple[int, list[str]]  # the line and the cells
_QuotedRow = list[tuple[str, bool]]  # each cell, and whether quotes enclosed it

MAX_TITLES = 3  # lines of one cell at the top of a file without a header

# A cell of a TSV and the character after it. Quotes around both tabs and line ends are taken for stray ones.
_TSV_CELL = re.compile(r"""(?:"((?:[^"\t]++|"")*+|(?:[^"\n]++|"")*+)"|([^\t\n]*+))([\t\n])""")
_ANY_TSV_CELL = re.compile(r"""(?:"((?:[^"]++|"")*+)"|([^\t\n]*+))([\t\n])""")
_FORMULA = re.compile(r"'*\s*[=+@-]")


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


def split_rows(lines: list[str], delimiter: str, path: StrPath) -> Iterator[Row]:
    """The rows of the file `path`, each with the number of its first line."""
    return _tsv_rows(lines) if delimiter == "\t" else _csv_rows(lines, delimiter, path)


def _tsv_rows(lines: list[str]) -> Iterator[Row]:
    """Quotes are text, as in `"too big to fail" problem`, unless a spreadsheet put them around a cell.

    The csv module cannot tell the two apart.
    """
    if not any('"' in line for line in lines):
        return enumerate((line.split("\t") for line in lines), 1)
    quoted = _quoted_rows(lines)
    return _with_quoted_rows(lines, quoted, _is_from_spreadsheet(lines, quoted))


def _with_quoted_rows(lines: list[str], quoted: dict[int, _QuotedRow], unquote: bool) -> Iterator[Row]:
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if (cells := quoted.get(number)) is None:
            yield number, line.split("\t")
            continue
        yield number, [cell if unquote else _as_typed(cell, in_quotes) for cell, in_quotes in cells]
        for _ in range(sum(cell.count("\n") for cell, _ in cells)):
            next(numbered)


def _quoted_rows(lines: list[str]) -> dict[int, _QuotedRow]:
    """The rows that hold a quote, by the number of their first line."""
    plain = islice((line for line in lines if "\t" in line and '"' not in line), 1000)
    width = mode([line.count("\t") + 1 for line in plain] or [0])
    text = "\n".join([*lines, ""])
    rows = {}
    position = taken = 0  # where this line starts in the text, and where the rows so far end
    for number, line in enumerate(lines, 1):
        start, position = position, position + len(line) + 1
        if start < taken or '"' not in line:
            continue
        cells = []
        pattern = _ANY_TSV_CELL if _is_one_row(text, start, width) else _TSV_CELL
        for cell in pattern.finditer(text, start):
            cells.append((cell[2], False) if cell[1] is None else (cell[1].replace('""', '"'), True))
            # Two stray quotes would join two rows into one that is too wide, or two cells into one.
            is_stray = 0 < width < len(cells) and cell.end() > position
            if cell[3] == "\n" or is_stray:
                break
        if is_stray or (len(cells) == 1 and "\t" in line):
            rows[number] = [(cell, False) for cell in line.split("\t")]
        else:
            rows[number], taken = cells, cell.end()
    return rows


def _is_one_row(text: str, start: int, width: int) -> bool:
    """Whether all its quotes, read as a spreadsheet's, make one whole row of lines that are no rows alone."""
    for count, cell in enumerate(islice(_ANY_TSV_CELL.finditer(text, start), width), 1):
        if cell[3] == "\n":
            later_lines = text[start : cell.end() - 1].split("\n")[1:]
            return count == width and all(line.count("\t") + 1 != width for line in later_lines)
    return False


def _is_from_spreadsheet(lines: list[str], rows: dict[int, _QuotedRow]) -> bool:
    """Whether cells are quoted because they must be, or in every row, or for their commas."""
    cells = [cell for row in rows.values() for cell in row]
    bare = sum('"' in cell and not in_quotes for cell, in_quotes in cells)
    needed = sum(in_quotes and any(char in cell for char in '"\t\n') for cell, in_quotes in cells)
    if bare or needed:
        return needed >= bare
    others = [line for line in lines[1:] if '"' not in line and "\t" in line.strip()]  # below any header
    for_commas = all(in_quotes == ("," in cell) for cell, in_quotes in cells)  # as Excel does
    in_every_row = not others and (1 in rows or all(row[0][1] and row[-1][1] for row in rows.values()))
    return in_every_row or (for_commas and not any("," in line for line in others))


def _as_typed(cell: str, quoted: bool) -> str:
    """A cell of a file whose quotes are text. It keeps them, unless they hold a line break or a tab."""
    return '"' + cell.replace('"', '""') + '"' if quoted and not {"\n", "\t"} & {*cell} else cell


def _csv_rows(lines: list[str], delimiter: str, path: StrPath) -> Iterator[Row]:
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


def escape_formula(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula.

    An escaped cell has an odd number of apostrophes, which tells it from text such as `'+' key`.
    """
    if not _FORMULA.match(cell):
        return cell
    return "''" + cell if cell.count("'") % 2 else cell if cell.startswith("'") else "'" + cell


def unescape_formula(cell: str) -> str:
    if cell.startswith("'") and cell.count("'") % 2 and _FORMULA.match(cell):
        return cell[1:].removeprefix("'")
    return cell


def cells_of(rows: Sequence[Row], column: int) -> list[str]:
    return [cells[column].strip() if column < len(cells) else "" for _, cells in rows]
