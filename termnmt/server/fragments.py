"""The texts of a request as documents: plain text, and pieces of XML or HTML."""

import html
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from termnmt.documents.document import Document, DocumentFile, TextDocument
from termnmt.documents.html import HtmlReader
from termnmt.documents.html_tree import read_html
from termnmt.documents.units import LETTER, Closing, Code, Half, Piece, Unit, markup_of, paired
from termnmt.documents.xml_tree import Element
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.text import limits

_LINE_BREAK = re.compile(r"(\r\n?|\n)")
_XML_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <[?!][^<>]*+>
      | <(?P<closes>/)?(?P<name>[^\W\d][\w.:-]*+)(?:[^<>"'/]|/(?!>)|"[^"<]*+"|'[^'<]*+')*+(?P<void>/)?>
      | &(?!(?:amp|lt|gt|quot|apos);)[A-Za-z][\w.-]*+;""",
    re.VERBOSE | re.DOTALL,
)
_XML_REFERENCE = re.compile(r"&(?:[a-z]+|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
_INLINE = frozenset({"a", "b", "em", "font", "g", "i", "mrk", "pc", "span", "strong", "sub", "sup", "u"})


class TagRules(NamedTuple):
    ignored: Collection[str] = ()  # elements whose content stays as it is
    splitting: Collection[str] = ()  # elements that are no part of the sentence around them
    non_splitting: Collection[str] = ()
    detects_outline: bool = True  # elements with no word between them are separate texts


class _Fragment(Document):
    """A sequence of markup and units."""

    def __init__(self, escape: Callable[[str], str], wrapped: bool) -> None:
        super().__init__(DocumentFile(b"", "text"))
        self._escape, self._wrapped = escape, wrapped
        self._parts: list[str | Unit] = []

    def write(self) -> bytes:
        return "".join(
            part if isinstance(part, str) else self._written(part) for part in self._parts
        ).encode()

    def _written(self, unit: Unit) -> str:
        return "".join(map(str, markup_of(unit.translation or unit.all_pieces, self._escape)))


class PlainFragment(_Fragment):
    def __init__(self, text: str, wrapped: bool = False) -> None:
        """With `wrapped`, a line break is a space, and does not end a sentence."""
        super().__init__(str, wrapped)
        for line in [text] if wrapped else _LINE_BREAK.split(text):
            self._parts.append(self.add(Unit([line], 1, wrapped=wrapped)) if line.strip() else line)


class XmlFragment(_Fragment):
    """It needs no root and no declarations. A tag without its partner stays, like an empty element."""

    def __init__(self, text: str, rules: TagRules, wrapped: bool = False) -> None:
        super().__init__(partial(html.escape, quote=False), wrapped)
        self._rules = rules
        self._read(paired(self._items(text)), 0)

    def _items(self, text: str) -> Iterator[Piece | Half]:
        position, depth, ignored = 0, 0, ""  # `depth` counts the open elements with the name `ignored`
        for found in _XML_MARKUP.finditer(text):
            name, is_half = found["name"], found["name"] and not found["void"]
            if depth:
                depth += (-1 if found["closes"] else 1) if is_half and name == ignored else 0
                if not depth:
                    yield Code("void", text[position : found.end()], key=name)
                    position = found.end()
                continue
            yield from self._text_pieces(text[position : found.start()])
            position, code = found.end(), Code("void", found[0], key=name)
            if is_half and name in self._rules.ignored and not found["closes"]:
                position, depth, ignored = found.start(), 1, name
            elif is_half:
                yield Half(code, name, not found["closes"])
            else:
                yield Code("break", found[0]) if found[0].startswith(("<!--", "<?", "<!D")) else code
        if depth:  # all the rest would stay untranslated
            raise TermnmtError(f"the ignored element <{ignored}> is not closed")
        yield from self._text_pieces(text[position:])

    def _text_pieces(self, raw: str) -> Iterator[Piece]:
        for place, part in enumerate([raw] if self._wrapped else _LINE_BREAK.split(raw)):
            yield (
                Code("break", part) if place % 2 else _XML_REFERENCE.sub(lambda m: html.unescape(m[0]), part)
            )

    def _read(self, pieces: Sequence[Piece], depth: int) -> None:
        """Add the content of one element."""
        if depth > limits.NESTING:
            raise limits.too_deep("text", 1)
        rules, children = self._rules, list(_children(pieces))
        is_outline = rules.detects_outline and not any(_has_words(c) for c in children if len(c) == 1)
        run: list[Piece] = []
        for child in children:
            code = child[0]
            if isinstance(code, Code) and (
                any(isinstance(piece, Code) and piece.key in rules.splitting for piece in child)
                or (
                    is_outline
                    and child[1:]
                    and code.key not in _INLINE
                    and code.key not in rules.non_splitting
                )
            ):
                self._add_run(run)
                run = []
                self._parts.append(str(code.opening))
                self._read(child[1:-1], depth + 1)
                self._parts.append(str(code.closing))
            else:
                run += child
        self._add_run(run)

    def _add_run(self, run: list[Piece]) -> None:
        if _has_words(run):
            self._parts.append(self.add(Unit(run, 1, wrapped=self._wrapped)))
        else:
            self._parts += map(str, markup_of(run, self._escape))


def _has_words(pieces: Sequence[Piece]) -> bool:
    return any(isinstance(piece, str) and LETTER.search(piece) for piece in pieces)


def _children(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    """Each piece of the top level; a pair with all that it encloses."""
    start = depth = 0
    for end, piece in enumerate(pieces, 1):
        depth += (isinstance(piece, Code) and piece.kind == "pair") - isinstance(piece, Closing)
        if not depth:
            yield pieces[start:end]
            start = end


class HtmlFragment(TextDocument):
    def __init__(self, text: str, langs: Langs, ignored: Collection[str] = ()) -> None:
        super().__init__(DocumentFile(text.encode(), "text", langs, "utf-8"))
        _IgnoringReader(self, langs.source, ignored).read(read_html(self.text, self.name))


class _IgnoringReader(HtmlReader):
    def __init__(self, document: TextDocument, language: str, ignored: Collection[str]) -> None:
        super().__init__(document, language)
        self._ignored = {name.lower() for name in ignored}

    def read_tag(self, element: Element, translate: bool) -> bool:
        return element.name not in self._ignored and super().read_tag(element, translate)
