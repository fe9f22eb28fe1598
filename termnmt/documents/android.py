"""Android's string resources."""

import re
from collections.abc import Iterator
from functools import partial

from termnmt.documents.document import DocumentFile, UnsuitableFile
from termnmt.documents.printf import FormatString, directives
from termnmt.documents.units import Closing, Code, Markup, Piece, Unit, markup_of, merged
from termnmt.documents.xml_tree import Element, XmlDocument, escape

_SYNTAX = re.compile(r'\\u([\dA-Fa-f]{4})|\\(.)|(")|([ \t\r\n]+)', re.DOTALL)
_ESCAPED = str.maketrans({"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"})
_CDATA = re.compile(r"\s*<!\[CDATA\[(?:(?!\]\]>).)*+\]\]>\s*", re.DOTALL)


class AndroidDocument(XmlDocument):
    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        if self.root.name != "resources":
            problem = (
                f"is XML that starts with <{self.root.name}>; of XML, only XLIFF and Android strings are read"
            )
            raise UnsuitableFile(problem, self.name, self.root.line)
        for resource in self.root.elements("string", "string-array", "plurals"):
            items = [resource] if resource.name == "string" else resource.elements("item")
            for place, item in enumerate(items if resource.attributes.get("translatable") != "false" else []):
                if not item.text.lstrip().startswith(("@", "?")):  # it names another resource
                    names = map(resource.attributes.get, ("name", "product"))
                    self._read(item, (resource.name, *names, item.attributes.get("quantity", place)))

    def _read(self, item: Element, key: tuple[object, ...]) -> None:
        self._is_quoted = False
        pieces = merged(self._pieces(item))
        # White space at the edges counts only if it is quoted or escaped.
        raw = self.splicer.original(*item.inner)
        if raw[:1].isspace() and pieces and isinstance(pieces[0], str):
            pieces[0] = pieces[0].removeprefix(" ")
        if raw[-1:].isspace() and pieces and isinstance(pieces[-1], str):
            pieces[-1] = pieces[-1].removesuffix(" ")
        text = "".join(part.text for part in (item, *item.descendants("g", "b", "i", "u")))
        is_format = (directives(text) or "%%" in text) and item.attributes.get("formatted") != "false"
        printf = FormatString(text, can_number=True) if is_format else None
        unit = Unit(printf.read(pieces) if printf else pieces, item.line)
        if unit.has_words:
            unit.key = key
            self.splicer.replace(
                item.inner, partial(_written, self.add(unit), printf, bool(_CDATA.fullmatch(raw)))
            )

    def _pieces(self, element: Element) -> Iterator[Piece]:
        for child in element.children:
            if isinstance(child, str):
                yield (
                    _SYNTAX.sub(self._unescaped, child)
                    .encode("utf-16", "surrogatepass")
                    .decode("utf-16", "replace")
                )
            elif child.children and not (child.name == "g" and "xliff" in child.namespace):
                yield (code := Code("pair", child.opening, child.closing, child.name))
                yield from self._pieces(child)
                yield Closing(code)
            else:
                raw = self.splicer.original(*child.span)
                yield Code("end" if raw.startswith("<!--") else "void", raw, key=child.text or raw)

    def _unescaped(self, found: re.Match[str]) -> str:
        number, letter, quote, spaces = found.groups()
        self._is_quoted ^= bool(quote)
        if spaces:
            return spaces if self._is_quoted else " "
        return chr(int(number, 16)) if number else {"n": "\n", "t": "\t", None: ""}.get(letter, letter)


def _written(unit: Unit, printf: FormatString | None, is_cdata: bool) -> Markup | None:
    if not unit.is_changed:
        return None
    pieces = merged(printf.written(unit.translation or []) if printf else unit.translation or [])
    parts = markup_of(pieces, lambda text: re.sub(r"(?<= ) ", r"\\u0020", text.translate(_ESCAPED)))
    for place, part in enumerate(parts):
        if isinstance(pieces[place], str) and isinstance(part, str):
            part = re.sub(r"\A(?=[@?])", r"\\", re.sub(r"\A ", r"\\u0020", part)) if not place else part
            part = re.sub(r" \Z", r"\\u0020", part) if place == len(parts) - 1 else part
            parts[place] = part.replace("]]>", "]]\\u003e") if is_cdata else escape(part)
    return ["<![CDATA[", parts, "]]>"] if is_cdata else parts
