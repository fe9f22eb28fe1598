"""HTML and XHTML."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby

from babel import Locale, UnknownLocaleError

from termnmt.documents.document import DocumentFile, TextDocument, language_tag
from termnmt.documents.html_tree import BLOCKS, TEXT, attribute_spans, names, read_html
from termnmt.documents.units import Closing, Code, Piece, Unit
from termnmt.documents.xml_tree import DECLARATION, Element
from termnmt.language.pairs import base_language
from termnmt.language.words import Span

TEMPLATE = r"\{\{(?:[^{}]{0,500}+)\}\}|\{%[^{}]{0,500}?%\}"  # as Jinja, Liquid and their kin write them

_NOT_TRANSLATED = names("code kbd math pre samp script style textarea tt var xmp")
_CONTROLS = names("a button label")  # side by side, each is a text of its own
_ATTRIBUTES = names("abbr alt aria-description aria-label aria-placeholder label placeholder summary title")
_META = names("description keywords og:description og:image:alt og:title twitter:description twitter:title")
_TEMPLATE = re.compile(f"({TEMPLATE})")
_CHARSET = re.compile(r"(?<=charset=)[\w.-]+", re.IGNORECASE)


class HtmlDocument(TextDocument):
    declaration = re.compile(
        rb"""(?:<meta\s[^<>]*charset|\A\s*<\?xml[^>]*encoding)\s*=\s*["']?([\w.-]+)""", re.IGNORECASE
    )

    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        root = read_html(self.text, self.name)
        page = next(root.descendants("html"), None)
        stated = page.attributes.get("lang") if page else None
        HtmlReader(self, self.langs.source if self.langs else stated).read(root)
        self._declare_utf8(root, page)
        if page and self.langs:
            self._declare_language(page, self.langs.target)

    def _declare_utf8(self, root: Element, page: Element | None) -> None:
        declared = DECLARATION.match(self.text[:200].encode())
        is_declared = bool(declared)
        if declared and declared[1].lower() != b"utf-8":
            self.splicer.replace(declared.span(1), "UTF-8")
        for meta in root.descendants("meta"):
            for name, span in attribute_spans(self.text, meta):
                value, purpose = self.text[slice(*span)], meta.attributes.get("http-equiv", "").lower()
                if name == "charset" or (
                    name == "content" and purpose == "content-type" and _CHARSET.search(value)
                ):
                    is_declared = True
                    if "utf-8" not in value.lower():
                        self.splicer.replace(
                            span, '"utf-8"' if name == "charset" else _CHARSET.sub("utf-8", value)
                        )
                elif name == "content" and purpose == "content-language" and self.langs:
                    self.splicer.replace(span, f'"{language_tag(self.langs.target)}"')
        doctype = next(
            (e for e in root.elements("") if self.text[e.start : e.start + 9].lower() == "<!doctype"), None
        )
        first = next(root.descendants("head"), page)
        if not is_declared and (before := first or doctype):
            span = before.opening if first else before.span
            is_xml = page and "xmlns" in page.attributes
            self.splicer.replace(span, [span, '<meta charset="utf-8"' + (" />" if is_xml else ">")])

    def _declare_language(self, page: Element, language: str) -> None:
        """A `lang` that is there already is changed by the reader."""
        added = "" if "lang" in page.attributes else f' lang="{language_tag(language)}"'
        direction = None
        with suppress(UnknownLocaleError, ValueError):
            direction = Locale.parse(base_language(language)).text_direction
        if "dir" not in page.attributes:
            added += ' dir="rtl"' if direction == "rtl" else ""
        elif direction and page.attributes["dir"].lower() not in (direction, "auto"):
            for span in (span for name, span in attribute_spans(self.text, page) if name == "dir"):
                self.splicer.replace(span, f'"{direction}"')
        self.splicer.replace((page.start + 1, page.start + 5), [(page.start + 1, page.start + 5), added])


class HtmlReader:
    """Adds the units of a tree to a document, which may be Markdown."""

    def __init__(self, document: TextDocument, language: str | None) -> None:
        """An element in another `language` than the text's is not translated."""
        self._document, self._text = document, document.text
        self._language = language and base_language(language)
        self._holds_blocks: dict[Element, bool] = {}

    def read(self, element: Element, translate: bool = True) -> None:
        for is_block, group in groupby(element.elements(), self._is_block):
            run = list(group)
            if not is_block and translate and not self._are_apart(run):
                self._read_text(run)
                continue
            for child in run:
                inside = self.read_tag(child, translate)
                if child.children and (inside or child.name not in _NOT_TRANSLATED):
                    self.read(child, inside)

    def read_tag(self, element: Element, translate: bool) -> bool:
        """Add the units among its attributes. Returns whether its content is to be translated."""
        attributes, stated = element.attributes, element.attributes.get("translate")
        language = attributes.get("lang") or attributes.get("xml:lang") or ""
        is_page = element.name in ("html", "body")
        is_foreign = self._language and base_language(language) not in (self._language, "", "x", "und")
        if stated is not None:
            translate = stated.lower() != "no"
        elif "notranslate" in attributes.get("class", "").split() or (is_foreign and not is_page):
            translate = False
        for name, span in attribute_spans(self._text, element) if attributes else ():
            if (
                name in ("lang", "xml:lang")
                and self._document.langs
                and (is_page or (translate and not is_foreign))
            ):
                self._document.splicer.replace(span, f'"{language_tag(self._document.langs.target)}"')
            elif translate and _is_text(element, name):
                self._read_attribute(span)
        is_code = element.name in _NOT_TRANSLATED and (stated is None or element.name in ("script", "style"))
        return translate and not is_code

    def _read_attribute(self, span: Span) -> None:
        start, end = span
        is_quoted = self._text[start] in "\"'"
        start, end = start + is_quoted, end - is_quoted
        unit = Unit(_text_pieces(self._text[start:end]), self._document.line_at(start), wrapped=True)
        if unit.has_words:
            quote = "" if is_quoted else '"'
            self._document.splicer.replace_unit((start, end), self._document.add(unit), html.escape, quote)

    def _read_text(self, run: list[Element]) -> None:
        pieces = [piece for element in run for piece in self._pieces(element)]
        start = run[0].start + len(raw := self._text[slice(*run[0].span)]) - len(raw.lstrip())
        unit = Unit(pieces, self._document.line_at(start), wrapped=True)
        if unit.has_words:
            escape = partial(html.escape, quote=False)
            self._document.splicer.replace_unit((run[0].start, run[-1].end), self._document.add(unit), escape)

    def _pieces(self, element: Element) -> Iterator[Piece]:
        if element.name == TEXT:
            yield from _text_pieces(self._text[slice(*element.span)])
        elif not element.name and self._text.startswith("<!--", element.start):
            yield Code("break" if self._text.startswith("<!--[", element.start) else "end", element.span)
        elif element.name == "span" and (space := self._space_in(element)):  # as word processors write it
            yield from (space, Code("end", [element.opening, element.closing]))
        elif self.read_tag(element, True) and element.children and not _stands_alone(element):
            yield (
                code := Code("pair", element.opening, element.closing, code_key(element), element.name == "a")
            )
            for child in element.elements():
                yield from self._pieces(child)
            yield Closing(code)
        else:
            if element.name not in _NOT_TRANSLATED:
                self.read(element, _stands_alone(element))
            is_break = element.name == "br" or element.name.startswith("/")
            yield Code("break" if is_break else "void", element.span, key=code_key(element))

    def _space_in(self, element: Element) -> str:
        """Its content if that is only white space."""
        text = html.unescape(self._text[slice(*element.inner)]) if len(element.children) == 1 else ""
        return text if text.isspace() and "class" not in element.attributes else ""

    def _is_block(self, element: Element) -> bool:
        """Also true of an inline element around a block."""
        if element.name.removeprefix("/") in BLOCKS:
            return True
        if not element.children or element.name in _NOT_TRANSLATED or _stands_alone(element):
            return False
        if element not in self._holds_blocks:
            self._holds_blocks[element] = any(map(self._is_block, element.elements()))
        return self._holds_blocks[element]

    def _are_apart(self, run: list[Element]) -> bool:
        """Whether it is a row of links, buttons or custom elements, with no word between them."""
        texts = (html.unescape(self._text[slice(*e.span)]) for e in run if e.name == TEXT)
        holders = [element for element in run if element.children]
        return (
            len(holders) > 1
            and all(e.name in _CONTROLS or "-" in e.name or _stands_alone(e) for e in holders)
            and not any(char.isalnum() for text in texts for char in text)
        )


def code_key(element: Element) -> tuple[str | None, ...]:
    return element.name, *map(element.attributes.get, ("href", "src", "id", "class"))


def _stands_alone(element: Element) -> bool:
    """Whether it sits in a sentence as one thing, with texts of its own inside."""
    return element.name in ("select", "svg", "video", "audio") and element.attributes.get("translate") != "no"


def _is_text(element: Element, attribute: str) -> bool:
    attributes = element.attributes
    if attribute == "value":
        return element.name == "input" and attributes.get("type", "").lower() in ("button", "reset", "submit")
    if attribute == "content":
        return (
            element.name == "meta"
            and (attributes.get("name") or attributes.get("property", "")).lower() in _META
        )
    return attribute in _ATTRIBUTES and element.name not in ("link", "style")


def _text_pieces(raw: str) -> Iterator[Piece]:
    for place, part in enumerate(_TEMPLATE.split(raw)):
        if place % 2:
            yield Code("break" if part.startswith("{%") else "void", part, key=part)
        else:
            yield html.unescape(part)
