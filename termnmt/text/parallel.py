"""Reading parallel text: a file of pairs, a TMX, PO or XLIFF file, two files, or a contest folder."""

import logging
import re
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.codes import choose_tags
from termnmt.language.pairs import Langs, base_language, infer_language, langs_of_file, language_of_text
from termnmt.language.wording import counted
from termnmt.text import headers, limits
from termnmt.text.bilingual import is_bilingual_file, read_bilingual
from termnmt.text.contest import ContestFolder
from termnmt.text.files import read_chunks, read_parallel
from termnmt.text.tables import MAX_TITLES, Row, cells_of, guess_delimiter, is_csv, split_rows

logger = logging.getLogger(__name__)

Pair = tuple[str, str]
Data = StrPath | tuple[StrPath, StrPath]

_PAIRED_CODE = re.compile(r"</?g\d+>")
_BREAK = re.compile(r'<br id="\d+"/>|[\t\r\n]')
_SAMPLE_ROWS = 1000
_EXPECTED = "expected a sentence, a tab and its translation"


class ParallelText(NamedTuple):
    pairs: list[Pair]
    langs: Langs
    folder: ContestFolder | None


def read_corpus(data: Data, langs: str | Langs | None = None, encoding: str | None = None) -> ParallelText:
    """Read `data`: a file of pairs, a folder in the contest's layout, or the paths of two parallel files.

    A file of pairs may be TMX, PO or XLIFF, of which only the reviewed entries are read.
    Without `langs`, the languages come from a header, the text or the file's name. The `encoding` is detected
    unless it is given.
    """
    pair = Langs.parse(langs) if langs else None
    folder = None
    if not isinstance(data, tuple) and Path(data).is_dir():
        folder = ContestFolder.open(data)
        pair = pair or folder.langs
        data = folder.pairs or _training_files(folder, pair)
    pairs, stated = _read(data, encoding, pair)
    pair = pair or stated
    name = data[0] if isinstance(data, tuple) else data
    sides = [[side[column] for side in pairs[:: len(pairs) // 1000 + 1]] for column in (0, 1)]
    seen = list(map(language_of_text, sides))
    if pair is None and not all(seen) and not isinstance(data, tuple):
        named = langs_of_file(data)
        pair = named if named and {*seen} <= {None, *map(base_language, named)} else None
    if pair is None:
        paths = data if isinstance(data, tuple) else (None, None)
        source, target = (infer_language(lines, [path]) for lines, path in zip(sides, paths))
        if not (source and target):
            raise TermnmtError(
                "the languages cannot be told from the text; give them, as in `langs='en-de'`", name
            )
        return ParallelText(pairs, Langs(source, target), folder)

    # The two sides may stand the other way round, as when English-Chinese pairs train zh-en.
    asked = list(map(base_language, pair))
    if (seen[0] == asked[1] or seen[1] == asked[0]) and seen[0] != asked[0] and seen[1] != asked[1]:
        if isinstance(data, tuple):
            raise TermnmtError(
                f"does not look like {pair.source}; are the two files the wrong way round?", name
            )
        pairs = [(target, source) for source, target in pairs]
    return ParallelText(pairs, pair, folder)


def read_pairs(data: Data, encoding: str | None = None) -> list[Pair]:
    """From two parallel files, or from two columns of one. A line of one cell has no target."""
    return _read(data, encoding, None)[0]


def _read(data: Data, encoding: str | None, langs: Langs | None) -> tuple[list[Pair], Langs | None]:
    """The pairs, and the languages that a header states."""
    pairs: list[Pair]
    if isinstance(data, tuple):
        pairs, stated = list(zip(*read_parallel(*data, encoding=encoding))), None
    elif is_bilingual_file(data):
        coded, stated, _ = read_bilingual(data, langs, encoding)
        pairs = [(_as_line(source), _as_line(target)) for source, target in coded]
        if not pairs:
            raise TermnmtError("holds no reviewed translation", data)
    else:
        lines = list(chain.from_iterable(read_chunks(data, encoding)))  # the whole text is never held
        pairs, stated = _from_table(lines, data, langs)
    if not pairs:
        raise TermnmtError("is empty", data[0] if isinstance(data, tuple) else data)
    return pairs, stated


def _as_line(text: str) -> str:
    """Without line breaks and paired codes, which a model never sees."""
    return _BREAK.sub(" ", _PAIRED_CODE.sub("", text)).strip()


def _from_table(lines: list[str], path: StrPath, langs: Langs | None) -> tuple[list[Pair], Langs | None]:
    delimiter = guess_delimiter(lines, path)
    rows = (row for row in split_rows(lines, delimiter, path) if any(map(str.strip, row[1])))
    top = list(islice(rows, _SAMPLE_ROWS))
    header = _take_heading(top, path, langs)
    if not top:
        return [], None
    (source, target), stated = _by_header(header, path, langs) if header else (_by_position(top, path), None)
    width = len(header[1]) if header else mode(len(cells) for _, cells in top)
    pairs, single = [], []
    for number, cells in chain(top, rows):
        if header and cells == header[1]:  # files that were joined repeat it
            continue
        if delimiter != "\t" and any(map(str.strip, cells[width:])):
            problem = (
                f"has {counted(len(cells), 'cell')}, not {width}; put quotes around text with {delimiter!r}"
            )
            raise TermnmtError(problem if is_csv(path) else f"{_EXPECTED}, but it {problem}", path, number)
        if len(cells) <= max(source, target):
            single.append(number)
            cells = cells + [""] * max(source, target)
        pairs.append((cells[source].strip().replace("\n", " "), cells[target].strip().replace("\n", " ")))
    if len(single) > 0.1 * len(pairs):
        raise TermnmtError(_EXPECTED, path, single[0])
    if pairs and not any(source for source, _ in pairs):
        raise TermnmtError("the first column is empty; it should hold the source sentences", path, 1)
    return pairs, stated


def _take_heading(top: list[Row], path: StrPath, langs: Langs | None) -> Row | None:
    """Remove the titles and the header from `top`, and return the header."""
    first = [(number, cells[: limits.COLUMNS]) for number, cells in top]
    header = headers.find_header(first, langs)
    found = first.index(header) if header else None
    wide = (n for n, row in enumerate(first[: MAX_TITLES + 1]) if sum(map(bool, map(str.strip, row[1]))) > 1)
    titles = next(wide, 0) if found is None else found
    for number, cells in top[:titles]:
        logger.warning("%s, line %d: skipped as a title: %s", path, number, " ".join(cells)[:60].strip())
    del top[:titles]
    return None if found is None else top.pop(0)


def _by_header(header: Row, path: StrPath, langs: Langs | None) -> tuple[tuple[int, int], Langs | None]:
    columns = headers.describe_row(header[1][: limits.COLUMNS], langs)
    tags = headers.source_first(columns)
    if len(tags) > 1:
        if not (chosen := choose_tags(tags, langs)):
            problem = f"has no columns for {langs}" if langs else "needs `langs=`"
            raise TermnmtError(f"{problem}; it holds {', '.join(tags)}", path, header[0])
        source, target = (headers.in_language(columns, tag)[0] for tag in chosen)
        return (source, target), Langs(*chosen)
    sources, targets = (headers.in_role(columns, role) for role in ("source", "target"))
    if not sources or not targets or sources[0] == targets[0]:
        raise TermnmtError("has a header that lacks the source or the target", path, header[0])
    return (sources[0], targets[0]), None


def _by_position(rows: list[Row], path: StrPath) -> tuple[int, int]:
    """The first two columns, passing over empty ones, row numbers and language codes."""
    codes = headers.language_columns(rows) or ()
    if any(len({*map(base_language, cells_of(rows, column))} - {""}) > 1 for column in codes):
        raise TermnmtError("holds several language pairs; give a file with one", path)
    table = [
        cells_of(rows, column) for column in range(mode(len(cells) for _, cells in rows))[: limits.COLUMNS]
    ]
    texts = [
        n
        for n, cells in enumerate(table)
        if n not in codes and not all(cell.isdecimal() for cell in cells if cell)
    ]
    return (texts[0], texts[1]) if len(texts) > 1 else (0, 1)


def _training_files(folder: ContestFolder, langs: Langs | None) -> tuple[Path, Path]:
    if not folder.has_training_data:
        raise TermnmtError("holds no train.txt", folder.path)
    if not (files := langs and folder.parallel("train", langs)):
        present = ", ".join(language for part, language in folder.sides if part == "train")
        raise TermnmtError(f"has training text in {present}; choose the direction with `langs=`", folder.path)
    return files
