"""XML as a tree that knows where each element lies in the file. Entities are not expanded."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from xml.parsers import expat

from termnmt.documents.document import DocumentFile, TextDocument
from termnmt.documents.splicing import Splicer
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.words import Span
from termnmt.text import limits

DECLARATION = re.compile(rb"""\A\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")

_START_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""\s++([^\s=]++)\s*=\s*("[^"]*+"|'[^']*+')""")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_IN_TEXT = str.maketrans(_ESCAPES)
_IN_ATTRIBUTE = str.maketrans(_ESCAPES | {'"': "&quot;", "'": "&#39;", "\n": "&#10;", "\t": "&#9;"})


@dataclass(eq=False, slots=True)
class Element:
    """A comment, a processing instruction and an entity are elements without a name."""

    name: str  # without its prefix
    prefix: str  # with its colon
    namespace: str
    attributes: dict[str, str]  # by their names as written
    line: int
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    children: list["Element | str"] = field(default_factory=list)

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def inner(self) -> Span:
        return self.inner_start, self.inner_end

    @property
    def opening(self) -> Span:
        return self.start, self.inner_start

    @property
    def closing(self) -> Span:
        return self.inner_end, self.end

    @property
    def text(self) -> str:
        """The text that lies directly in it."""
        return "".join(child for child in self.children if isinstance(child, str))

    def elements(self, *names: str) -> list["Element"]:
        """Its children with one of `names`, or all of them."""
        return [c for c in self.children if isinstance(c, Element) and (not names or c.name in names)]

    def find(self, name: str) -> "Element | None":
        return next((c for c in self.children if isinstance(c, Element) and c.name == name), None)

    def descendants(self, *names: str) -> Iterator["Element"]:
        """Those with one of `names`, in the order of the file."""
        stack = self.children[::-1]
        while stack:
            if isinstance(element := stack.pop(), Element):
                if element.name in names:
                    yield element
                stack += element.children[::-1]


class XmlDocument(TextDocument):
    declaration = DECLARATION

    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        self.root, self.splicer = read_xml(self.text, self.name)


def read_xml(text: str, name: StrPath) -> tuple[Element, Splicer]:
    """The root, and a splicer for the file that already declares UTF-8."""
    limits.check_tags(text.count("<"), name)
    content = text.encode()
    splicer = Splicer(content)
    if (declared := DECLARATION.match(content)) and declared[1].lower() != b"utf-8":
        splicer.replace(declared.span(1), "UTF-8")
    return _Builder(content, name).parse(), splicer


class _Builder:
    def __init__(self, content: bytes, name: StrPath) -> None:
        self._content, self._name = content, name
        self._offset = len(content) - len(content.lstrip())  # expat refuses space before the declaration
        self._skipped_lines = content.count(b"\n", 0, self._offset)
        self._stack = [Element("", "", "", {}, 1, 0, 0)]
        self._parser = parser = expat.ParserCreate("utf-8", " ")
        parser.namespace_prefixes = parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = lambda text: self._stack[-1].children.append(text)
        parser.CommentHandler = lambda text: self._keep(b"-->")
        parser.ProcessingInstructionHandler = lambda target, text: self._keep(b"?>")
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = lambda: None
        parser.EntityDeclHandler = self._declare
        parser.DefaultHandler = self._other  # with this handler, expat expands no entity in text

    def parse(self) -> Element:
        try:
            self._parser.Parse(self._content[self._offset :], True)
        except expat.ExpatError as error:
            problem = f"not valid XML ({expat.ErrorString(error.code)})"
            raise TermnmtError(problem, self._name, error.lineno + self._skipped_lines) from None
        finally:
            del self._parser  # its handlers refer to this object, which would keep the tree alive
        return next(element for element in self._stack[0].elements() if element.name)

    def _place(self) -> tuple[int, int]:
        return (
            self._parser.CurrentLineNumber + self._skipped_lines,
            self._parser.CurrentByteIndex + self._offset,
        )

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        line, start = self._place()
        if len(self._stack) > limits.NESTING:
            raise limits.too_deep(self._name, line)
        tag = _START_TAG.match(self._content, start)
        assert tag
        written = {_written(key): value for key, value in attributes.items()}
        element = Element(*_split(name), written, line, start, tag.end())
        self._stack[-1].children.append(element)
        self._stack.append(element)

    def _end(self, name: str) -> None:
        element = self._stack.pop()
        if self._content.startswith(b"/>", element.inner_start - 2):
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end = self._parser.CurrentByteIndex + self._offset
            element.end = self._content.index(b">", element.inner_end) + 1

    def _keep(self, ending: bytes) -> None:
        line, start = self._place()
        end = self._content.index(ending, start) + len(ending)
        self._stack[-1].children.append(Element("", "", "", {}, line, start, end, end, end))

    def _other(self, text: str) -> None:
        if text.startswith("&") and self._stack[1:]:
            self._keep(b";")

    def _declare(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value and re.search(r"&(?!#|amp;|lt;|gt;|quot;|apos;)", value):  # an attribute would expand it
            problem = f"the entity {name} refers to another, and entities are not expanded"
            raise TermnmtError(problem, self._name, self._place()[0])


@lru_cache(maxsize=1024)
def _split(name: str) -> tuple[str, str, str]:
    """The local name, the prefix and the namespace, from expat's form of a name."""
    parts = name.split(" ")
    return (name, "", "") if len(parts) == 1 else (parts[1], parts[2] + ":" if parts[2:] else "", parts[0])


@lru_cache(maxsize=1024)
def _written(name: str) -> str:
    local, prefix, _ = _split(name)
    return prefix + local


def escape(text: str) -> str:
    """A character that XML cannot hold becomes a space."""
    return _FORBIDDEN.sub(" ", text).translate(_IN_TEXT)


def escape_attribute(text: str) -> str:
    return _FORBIDDEN.sub(" ", text).translate(_IN_ATTRIBUTE)


def with_attributes(tag: str, values: Mapping[str, str | None]) -> str:
    """The start tag with those attributes set, or removed where the value is None."""
    left = dict(values)

    def changed(found: re.Match[str]) -> str:
        if found[1] not in left:
            return found[0]
        value = left.pop(found[1])
        return "" if value is None else f'{found[0][: -len(found[2])]}"{escape_attribute(value)}"'

    tag = _ATTRIBUTE.sub(changed, tag)
    end = len(tag.removesuffix(">").removesuffix("/").rstrip())
    added = (f' {name}="{escape_attribute(value)}"' for name, value in left.items() if value is not None)
    return tag[:end] + "".join(added) + tag[end:]


def tags_of(element: Element, splicer: Splicer, values: Mapping[str, str | None]) -> tuple[str, str]:
    """Its start tag with `values` as attributes, and its end tag, even if it was written as one empty tag."""
    tag = with_attributes(splicer.original(*element.opening), values)
    opening = tag[:-2].rstrip() + ">" if tag.endswith("/>") else tag
    return opening, f"</{element.prefix}{element.name}>"
