"""HTML as a tree that knows where each element lies in the text."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from termnmt.documents.document import line_starts
from termnmt.documents.xml_tree import Element
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.words import Span
from termnmt.text import limits

TEXT = "#text"  # the name of an element that stands for a range of text


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VOID = names("area base br col embed frame hr img input link meta param source track wbr")
_ENDS_PARAGRAPH = names(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre section summary table ul"
)
BLOCKS = _ENDS_PARAGRAPH | names(
    "base body caption col colgroup datalist desc frame frameset head html legend link meta noframes "
    "noscript optgroup option script style tbody td template text tfoot th thead title tr"
)
# For a start tag: the open elements that it ends, and those that it does not look beyond.
_IMPLIED_ENDS = {
    name: (names(ended), names(scope))
    for starts, ended, scope in [
        ("li", "li", "ul ol menu"),
        ("dt dd", "dt dd", "dl"),
        ("td th", "td th", "table"),
        ("tr", "tr td th", "table"),
        ("tbody tfoot", "thead tbody tr td th", "table"),
        ("option", "option", "select"),
        ("optgroup", "option optgroup", "select"),
        ("rb rp rt", "rb rp rt", "ruby"),
        ("body", "head", ""),
        ("a", "a", "table"),
    ]
    for name in starts.split()
}
_PARAGRAPH_END = names("p"), names("button table")
_ATTRIBUTE = re.compile(r"""[\s/]*+([^\s/>=]++)(?:\s*=\s*("[^"]*+"|'[^']*+'|[^\s>]*+))?""")
_TAG_NAME = re.compile(r"<[^\s/>]*")
_UNFINISHED = re.compile(r"<[A-Za-z/!?]")


def read_html(text: str, name: StrPath, first_line: int = 1, offset: int = 0) -> Element:
    """A root without a name. `text` starts at `first_line` and `offset` of its file.

    An element whose end tag is left out has an empty `closing`. A stray end tag is named `/name`.
    """
    limits.check_tags(text.count("<"), name)
    return _Builder(text, name, first_line, offset).parse()


def attribute_spans(text: str, element: Element) -> Iterator[tuple[str, Span]]:
    """The name of each attribute that has a value, and the range of that value with its quotes."""
    found = _TAG_NAME.match(text, element.start)
    while found and (found := _ATTRIBUTE.match(text, found.end(), element.inner_start)):
        if found[2]:
            yield found[1].lower(), found.span(2)


class _Builder(HTMLParser):
    def __init__(self, text: str, name: StrPath, first_line: int, offset: int) -> None:
        super().__init__()
        self._text, self._name, self._first_line, self._offset = text, name, first_line, offset
        self._line_starts = line_starts(text)
        self._stack = [Element("", "", "", {}, first_line, offset, offset)]
        self._last: Element | None = None  # it ends where the next thing starts

    def parse(self) -> Element:
        try:
            self.feed(self._text)
            line, place = self._place()
            if _UNFINISHED.match(self._text, place - self._offset):
                raise TermnmtError("not valid HTML: this tag or comment never ends", self._name, line)
            self.close()
        except AssertionError:  # how html.parser refuses a marked section
            raise TermnmtError(
                "not valid HTML: <![ is not understood", self._name, self._place()[0]
            ) from None
        root, end = self._stack[0], self._offset + len(self._text)
        if self._last:
            self._last.end = end
        self._close(0, end)
        return root

    def _place(self) -> tuple[int, int]:
        line, column = self.getpos()
        return line + self._first_line - 1, self._line_starts[line - 1] + column + self._offset

    def _begin(self) -> tuple[int, int]:
        line, start = self._place()
        if self._last:
            self._last.end, self._last = start, None
        return line, start

    def _close(self, depth: int, place: int) -> None:
        for element in self._stack[depth:]:
            element.inner_end = element.end = place
        del self._stack[depth:]

    def _leaf(self, name: str) -> Element:
        line, start = self._begin()
        self._last = Element(name, "", "", {}, line, start, start, start)
        self._stack[-1].children.append(self._last)
        return self._last

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._start(tag, attrs)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = self._start(tag, attrs)
        if tag not in VOID:
            self._stack.append(element)
            if len(self._stack) > limits.NESTING:
                raise limits.too_deep(self._name, element.line)

    def _start(self, tag: str, attrs: list[tuple[str, str | None]]) -> Element:
        line, start = self._begin()
        for ended, scope in filter(
            None, (_IMPLIED_ENDS.get(tag), _PARAGRAPH_END if tag in _ENDS_PARAGRAPH else None)
        ):
            for depth in range(len(self._stack) - 1, 0, -1):
                if self._stack[depth].name in scope:
                    break
                if self._stack[depth].name in ended:
                    self._close(depth, start)
        end = start + len(self.get_starttag_text() or "")
        attributes = {name: value or "" for name, value in reversed(attrs)}
        self._stack[-1].children.append(
            element := Element(tag, "", "", attributes, line, start, end, end, end)
        )
        return element

    def handle_endtag(self, tag: str) -> None:
        depth = next((d for d in range(len(self._stack) - 1, 0, -1) if self._stack[d].name == tag), None)
        if depth is None:
            self._leaf("/" + tag)
        else:
            start = self._begin()[1]
            self._last = self._stack[depth]
            self._close(depth, start)

    def handle_data(self, data: str) -> None:
        if not (self._last and self._last.name == TEXT):
            self._leaf(TEXT)

    def handle_comment(self, data: str) -> None:
        self._leaf("")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]
