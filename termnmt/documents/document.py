"""What the reader of each format is given, and what it gives."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from termnmt.documents.splicing import Splicer
from termnmt.documents.units import Unit
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.text import files, limits

# Files that name the first of each pair are written in the second, which contains it.
_SUPERSETS = {
    "ascii": None,
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
}


class UnsuitableFile(TermnmtError):
    """A sound file that is not for this translation. In a folder it is skipped."""


@dataclass(frozen=True)
class DocumentFile:
    """A file's content, and how to read it."""

    data: bytes
    name: StrPath
    langs: Langs | None = None  # needed only to write a translation
    encoding: str | None = None
    retranslate: bool = False


class Document:
    """A subclass reads its format in `__init__`: it adds the units, and the edits that write them back."""

    is_bilingual = False
    declaration: re.Pattern[bytes] | None = None  # finds the encoding that the file states

    def __init__(self, file: DocumentFile) -> None:
        self.file, self.name, self.langs = file, file.name, file.langs
        self.units: list[Unit] = []
        self.source_language: str | None = None  # as a bilingual file states them
        self.target_language: str | None = None
        self.obsolete = 0  # entries that the file keeps but no longer uses

    def add(self, unit: Unit) -> Unit:
        limits.check_line(unit.line, self.name, unit.number)
        self.units.append(unit)
        limits.check_units(len(self.units), self.name)
        return unit

    def write(self) -> bytes:
        """The file with the translations that its units were given."""
        raise NotImplementedError

    def counterparts(self, translated: "Document") -> Sequence[Unit | None]:
        """For each unit, that of a translation of this file, or None if the translation lacks it."""
        if all(unit.key is not None for unit in self.units):
            by_key = {unit.key: unit for unit in translated.units}
            return [by_key.get(unit.key) for unit in self.units]
        if len(self.units) != len(translated.units):
            raise TermnmtError(
                f"has {len(translated.units):,} texts but {self.name} has {len(self.units):,}; "
                "the two must have the same structure",
                translated.name,
            )
        return translated.units


class TextDocument(Document):
    """A format that is text. Its reader sees line feeds, unless the file mixes line ends."""

    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        text = files.decode(file.data, file.name, file.encoding or self._declared_encoding())
        returns, feeds, both = text.count("\r"), text.count("\n"), text.count("\r\n")
        self._line_end = (
            "\n" if not returns else "\r\n" if returns == feeds == both else "\n" if feeds else "\r"
        )
        self.text = text.replace(self._line_end, "\n")
        self.splicer = Splicer(self.text)

    def _declared_encoding(self) -> str | None:
        data = self.file.data
        if self.declaration and not data.startswith(codecs.BOM_UTF8):
            found = self.declaration.search(data[: 2**16])
            with suppress(LookupError):  # as in a template's charset=CHARSET
                name = codecs.lookup(found[1].decode()).name if found else "ascii"
                # The declaration was readable as ASCII, so the file is not in UTF-16 whatever it says.
                return None if name.startswith(("utf-16", "utf-32")) else _SUPERSETS.get(name, name)
        return None

    def write(self) -> bytes:
        mark = codecs.BOM_UTF8 if self.file.data.startswith(codecs.BOM_UTF8) else b""
        return mark + self.splicer.result().replace("\n", self._line_end).encode(errors="backslashreplace")

    def line_at(self, place: int) -> int:
        return bisect_right(self.line_starts, place)

    @cached_property
    def line_starts(self) -> list[int]:
        return line_starts(self.text)

    def error(self, message: str, place: int) -> TermnmtError:
        return TermnmtError(message, self.name, self.line_at(place))


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer("\n", text))]


def language_tag(language: str) -> str:
    """`zh-TW` for `zh_TW`."""
    return language.replace("_", "-")
