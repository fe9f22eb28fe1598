"""Reading parallel text: a file of pairs, two files, or a contest folder."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.text.contest import ContestFolder
from termnmt.text.files import read_lines, read_parallel
from termnmt.text.languages import Langs, base_language, infer_language, language_of_text

Pair = tuple[str, str]
Data = StrPath | tuple[StrPath, StrPath]

_QUOTED_CELL = re.compile(r'"(?:[^"]|""){0,100000}"')


class ParallelText(NamedTuple):
    pairs: list[Pair]
    langs: Langs
    folder: ContestFolder | None


def read_corpus(data: Data, langs: str | Langs | None = None, encoding: str | None = None) -> ParallelText:
    pair = Langs.parse(langs) if langs else None
    folder = None
    if not isinstance(data, tuple) and Path(data).is_dir():
        folder = ContestFolder.open(data)
        pair = pair or folder.langs
        data = folder.pairs or _training_files(folder, pair)
    pairs = read_pairs(data, encoding)
    name = data[0] if isinstance(data, tuple) else data
    sides = [[side[column] for side in pairs[:: len(pairs) // 1000 + 1]] for column in (0, 1)]
    if pair is None:
        paths = data if isinstance(data, tuple) else (None, None)
        source, target = (infer_language(lines, [path]) for lines, path in zip(sides, paths))
        if not (source and target):
            raise TermnmtError(
                "the languages cannot be told from the text; give them, as in --langs en-de", name
            )
        return ParallelText(pairs, Langs(source, target), folder)

    # The two sides may stand the other way round, as when English-Chinese pairs train zh-en.
    seen, asked = list(map(language_of_text, sides)), list(map(base_language, pair))
    if (seen[0] == asked[1] or seen[1] == asked[0]) and seen[0] != asked[0] and seen[1] != asked[1]:
        if isinstance(data, tuple):
            raise TermnmtError(
                f"does not look like {pair.source}; are the two files the wrong way round?", name
            )
        pairs = [(target, source) for source, target in pairs]
    return ParallelText(pairs, pair, folder)


def read_pairs(data: Data, encoding: str | None = None) -> list[Pair]:
    """From two parallel files, or from the first two columns of one. A line without a tab has no target."""
    if isinstance(data, tuple):
        pairs = list(zip(*read_parallel(*data, encoding=encoding)))
    else:
        lines = read_lines(data, encoding)
        rows = (
            csv.reader(lines, "excel-tab") if _is_quoted(lines) else (line.split("\t", 2) for line in lines)
        )
        pairs = [(cells[0], cells[1]) if cells[1:] else ("".join(cells), "") for cells in rows]
        untabbed = [number for number, line in enumerate(lines, 1) if "\t" not in line and line.strip()]
        if len(untabbed) > 0.1 * len(lines):
            raise TermnmtError("expected a sentence, a tab and its translation", data, untabbed[0])
        if pairs and not any(source for source, _ in pairs):
            raise TermnmtError("the first column is empty; it should hold the source sentences", data, 1)
    if not pairs:
        raise TermnmtError("is empty", data[0] if isinstance(data, tuple) else data)
    return pairs


def _is_quoted(lines: list[str]) -> bool:
    """Whether a spreadsheet wrote the quotation marks: they enclose whole cells, and are doubled inside."""
    cells = (cell for line in lines if '"' in line for cell in line.split("\t") if '"' in cell)
    return all(map(_QUOTED_CELL.fullmatch, cells)) and (
        any('""' in line for line in lines) or all(line.startswith('"') for line in lines if line.strip())
    )


def _training_files(folder: ContestFolder, langs: Langs | None) -> tuple[Path, Path]:
    if not folder.has_training_data:
        raise TermnmtError("holds no train.txt", folder.path)
    if not (files := langs and folder.parallel("train", langs)):
        present = ", ".join(language for part, language in folder.sides if part == "train")
        raise TermnmtError(f"has training text in {present}; choose the direction with --langs", folder.path)
    return files
