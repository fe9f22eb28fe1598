"""Reading and writing glossary files."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.terms.entry import Entry
from termnmt.terms.formats.mapping import entries_from_mapping
from termnmt.text import files
from termnmt.text.languages import Langs

__all__ = ["GlossaryFile", "entries_from_mapping", "read_glossary", "write_glossary", "write_table"]


class GlossaryFile(NamedTuple):
    entries: list[Entry]
    untranslated: int


def read_glossary(
    path: StrPath,
    langs: Langs | None = None,
    columns: tuple[str, str] | None = None,
    encoding: str | None = None,
) -> GlossaryFile:
    entries = []
    for number, line in enumerate(files.read_lines(path, encoding), 1):
        cells = [cell.strip() for cell in line.split("\t")]
        if any(cells):
            if len(cells) < 2:
                raise TermnmtError("has no second column", path, number)
            entries.append(Entry(cells[0], (cells[1],) if cells[1] else (), line=number))
    translated = [entry for entry in entries if entry.targets]
    return GlossaryFile(translated, len(entries) - len(translated))


def write_glossary(entries: Iterable[Entry], path: StrPath, langs: Langs | None = None) -> None:
    files.write_lines(path, (f"{entry.source}\t{target}" for entry in entries for target in entry.targets))


def write_table(frame: Any, path: StrPath) -> None:
    with files.replacing(path) as temporary:
        frame.to_csv(temporary, sep="\t", index=False)
