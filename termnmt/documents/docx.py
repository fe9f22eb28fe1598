"""Word's DOCX."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from termnmt.documents.document import Document, DocumentFile, language_tag
from termnmt.documents.docx_paragraph import Paragraph
from termnmt.documents.splicing import Splicer
from termnmt.documents.units import Unit
from termnmt.documents.xml_tree import Element, escape, escape_attribute, read_xml, with_attributes
from termnmt.errors import TermnmtError
from termnmt.language.pairs import base_language
from termnmt.text import files, limits

_TYPES = "[Content_Types].xml"
# The ends of the content types of the parts that are read, in the order of reading.
_PARTS = [
    *("document.main", "template.main", "header", "footer", "footnotes", "endnotes", "comments", "glossary"),
    *("drawingml.chart", "diagramData", "diagramDrawing", "core-properties", "wordprocessingml.styles"),
]
_EAST_ASIAN = {"zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR"}
_RIGHT_TO_LEFT = ("ar", "fa", "he", "ur")


class DocxDocument(Document):
    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        if file.data.startswith(b"\xd0\xcf\x11\xe0"):
            raise TermnmtError(
                "is an old .doc file, or has a password; save it as a .docx without one", self.name
            )
        with self._unpacking(), zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
                raise TermnmtError(f"unpacks to more than {limits.UNPACKED_BYTES >> 20} MB", self.name)
            self._members = {m.filename: (m, archive.open(m).read(m.file_size)) for m in archive.infolist()}
        self._splicers: dict[str, Splicer] = {}
        self._paragraphs = self._tags = 0
        for name in self._part_names():
            root, self._splicers[name] = self._read_xml(name)
            self._read_part(root, self._splicers[name])

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
            raise TermnmtError(f"is not a .docx file, or is damaged ({error})", self.name) from None

    def _read_xml(self, name: str) -> tuple[Element, Splicer]:
        place, data = f"{self.name}, {name}", self._members[name][1]
        self._tags += data.count(b"<")
        limits.check_tags(self._tags, self.name)
        return read_xml(files.decode(data, place, "utf-16" if b"\0" in data[:4] else "utf-8"), place)

    def _part_names(self) -> list[str]:
        overrides = self._read_xml(_TYPES)[0].elements("Override") if _TYPES in self._members else []
        types = {
            e.attributes.get("PartName", "").lstrip("/"): e.attributes.get("ContentType", "")
            for e in overrides
        }
        types.setdefault("word/document.xml", "document.main+xml")
        types = {name: kind for name, kind in types.items() if name in self._members}
        if not any(re.search(r"(document|wordprocessingml.template)\.main", kind) for kind in types.values()):
            raise TermnmtError("is a zip file, but not a Word document", self.name)
        return [name for part in _PARTS for name in sorted(types) if types[name].endswith(f"{part}+xml")]

    def _read_part(self, root: Element, splicer: Splicer) -> None:
        for element in root.descendants("p", "docPr", "title", "subject", "lang"):
            if element.name == "p":
                self._paragraphs += 1
                if (paragraph := Paragraph(element, self.name, self._paragraphs)).unit.has_words:
                    self.add(paragraph.unit)
                    splicer.replace(paragraph.span, paragraph.written)
            elif element.name == "docPr":
                self._read_description(element, splicer)
            elif element.name == "lang":
                self._set_language(element, splicer)
            elif root.name == "coreProperties" and (unit := Unit([element.text], self._paragraphs)).has_words:
                splicer.replace_unit(element.inner, self.add(unit), escape)  # a cover page may show it

    def _read_description(self, picture: Element, splicer: Splicer) -> None:
        tag = splicer.original(*picture.opening).encode()
        for found in re.finditer(rb"""\s([\w:]+)\s*=\s*("[^"]*"|'[^']*')""", tag):
            name = found[1].decode()
            if (
                name in ("descr", "title")
                and (unit := Unit([picture.attributes[name]], self._paragraphs)).has_words
            ):
                span = picture.start + found.start(2), picture.start + found.end(2)
                splicer.replace_unit(span, self.add(unit), escape_attribute, '"')

    def _set_language(self, element: Element, splicer: Splicer) -> None:
        """Word keeps a language for each of three groups of scripts, for spelling and for fonts."""
        if not self.langs or "wordprocessingml" not in element.namespace:
            return
        source, target = map(base_language, self.langs)
        group = "eastAsia" if target in _EAST_ASIAN else "bidi" if target in _RIGHT_TO_LEFT else "val"
        stated = element.attributes.get(element.prefix + group, "")
        if base_language(stated) != target and (group != "val" or base_language(stated) == source):
            tag = language_tag(_EAST_ASIAN.get(self.langs.target, self.langs.target))
            splicer.replace(
                element.opening,
                with_attributes(splicer.original(*element.opening), {element.prefix + group: tag}),
            )

    def write(self) -> bytes:
        with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
            for name, (member, data) in self._members.items():
                content = self._splicers[name].result().encode() if name in self._splicers else data
                archive.writestr(zipfile.ZipInfo(name, member.date_time), content, zipfile.ZIP_DEFLATED)
        return output.getvalue()
