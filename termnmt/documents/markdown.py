"""Markdown: CommonMark with GitHub's tables, notes and task lists, formulas and front matter."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyromark
from pyromark import Options

from termnmt.documents.document import DocumentFile, TextDocument
from termnmt.documents.front_matter import read_front_matter
from termnmt.documents.html import TEMPLATE, HtmlReader, code_key
from termnmt.documents.html_tree import BLOCKS, VOID, read_html
from termnmt.documents.units import Closing, Code, Half, Markup, Piece, Unit, markup_of, merged, paired
from termnmt.documents.xml_tree import Element
from termnmt.errors import TermnmtError
from termnmt.text import limits

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
    | Options.ENABLE_MATH
    | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
)
_EMPHASIS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_VOID = ("Code", "InlineMath", "DisplayMath", "FootnoteReference")
_INLINE = {"Text", "SoftBreak", "HardBreak", "InlineHtml", "Link", "Image", *_EMPHASIS, *_VOID}
# What other dialects give a meaning: bare addresses, templates, wiki links, attributes, notes and emoji.
_DIALECT = re.compile(
    rf"(?:https?://|www\.)[!-;=?-~]*[\w/#=&~-]|{TEMPLATE}|\[\[[^\[\]]{{1,200}}\]\]|\{{[:#.][^{{}}]{{1,200}}\}}"
    r"|\[\^[\w-]{1,50}\]|(?<!\w):[a-z_]{2,40}:(?!\w)",
    re.ASCII,
)
_DIRECTIVE = re.compile(r":::|!!! |\?\?\?\+? |\{%[^\n]*%\}$|\{\{[<%][^\n]*\}\}$|\[TOC\]$", re.MULTILINE)
_SPECIAL = re.compile(r"[\\`*\[\]<|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_BLOCK_MARK = re.compile(r"\A(\s*\d{1,9}(?=[.)](?:\s|\Z))|\s*(?=>|[-+=#]+(?:\s|\Z)))|(\s)(?=#+\s*\Z)")
_TITLE = r"""(?:"((?:[^"\\\n]|\\.)++)"|'((?:[^'\\\n]|\\.)++)')"""
_LINK_TITLE = re.compile(rf"\s{_TITLE}\s*\)\Z")
_DEFINITION_TITLE = re.compile(rf"^ {{0,3}}\[[^\[\]\n]+\]:[ \t]*\S+\s+{_TITLE}", re.MULTILINE)


class _Event(NamedTuple):
    kind: str  # such as "Text" or "Paragraph"
    step: int  # 1 at the start of something, -1 at its end, else 0
    value: Any
    start: int
    end: int


class MarkdownDocument(TextDocument):
    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        limits.check_tags(sum(map(self.text.count, "\n*_[`<|&\\>")), self.name)
        self._html = HtmlReader(self, self.langs.source if self.langs else None)
        self._skipped: str | None = None  # the name of an open HTML element that is not translated
        block, position, depth = "", 0, 0
        for is_inline, group in groupby(self._events(), lambda event: event.kind in _INLINE):
            events = list(group)
            if is_inline and block not in ("CodeBlock", "MetadataBlock", "HtmlBlock") and not self._skipped:
                for run in self._without_directives(events):
                    self._read_text(run)
            for event in () if is_inline else events:
                block = event.kind if event.step > 0 else "" if event.step else block
                if not depth:
                    self._read_definitions(position, event.start)
                position, depth = event.end, depth + event.step
                if block == "MetadataBlock" and event.step:
                    read_front_matter(self, (event.start, event.end))
                elif block == "HtmlBlock" and event.step:
                    self._read_html(event)
        self._read_definitions(position, len(self.text))
        self.units.sort(key=lambda unit: unit.number)

    def _events(self) -> Iterator[_Event]:
        content = np.frombuffer(self.text.encode(), np.uint8)
        places: Sequence[int] = range(len(content) + 1)  # for each byte, the characters before it
        if not self.text.isascii():
            places = np.concatenate([[0], np.cumsum(content & 0xC0 != 0x80)]).astype(np.int32).data
        opened: list[Any] = []
        for event, span in pyromark.events_with_range(self.text, options=_OPTIONS):
            kind, value = _variant(event)
            step = (kind == "Start") - (kind == "End")
            kind, value = _variant(value) if step else (kind, value)
            start, end = places[span["start"]], places[span["end"]]
            if step > 0:
                opened.append(value)
            elif step and (link := opened.pop()) and kind in ("Link", "Image"):
                end += len("[]") * (link["link_type"] == "Collapsed")  # its range leaves these out
            if len(opened) > limits.NESTING:
                raise limits.too_deep(self.name, self.line_at(start))
            # The range of an escaped character leaves out its backslash.
            is_escaped = kind == "Text" and start and self.text[start - 1] == "\\"
            yield _Event(kind, step, value, start - bool(is_escaped), end)

    def _without_directives(self, events: list[_Event]) -> Iterator[list[_Event]]:
        """A line such as `:::note` is no text, and parts the lines before it from those after it."""
        run: list[_Event] = []
        depth, is_directive, starts_line = 0, False, True
        for event in events:
            if starts_line and (is_directive := bool(_DIRECTIVE.match(self.text, event.start))):
                yield from filter(None, [run[:-1]])
                run = []
            run += [] if is_directive else [event]
            depth += event.step
            starts_line = not depth and event.kind == "SoftBreak"
        yield from filter(None, [run])

    def _read_text(self, events: list[_Event]) -> None:
        start, end = events[0].start, events[-1].end
        unit = Unit(paired(self._pieces(events)), self.line_at(start), wrapped=True)
        if unit.has_words:
            self.splicer.replace((start, end), partial(self._written, self.add(unit), self.text[start:end]))

    def _pieces(self, events: list[_Event]) -> Iterator[Piece | Half]:
        opened: list[Code] = []
        place = 0
        while place < len(events):
            event, before = events[place], events[place - 1]
            kind, step, value, start, end = event
            place += 1
            after = events[min(place, len(events) - 1)]
            if kind in ("Text", "SoftBreak"):
                yield value or " "
            elif kind == "HardBreak":
                yield Code("break", (start, max(end, after.start)))
            elif kind == "InlineHtml":
                code, place = self._inline_html(events, place - 1)
                yield code
            elif not step:
                yield Code("note" if kind == "FootnoteReference" else "void", (start, end), key=value)
            elif step < 0:
                opened[-1].closing = self._closing(opened[-1], before.end, end)
                yield Closing(opened.pop())
            elif after.step < 0 or (kind == "Link" and value["link_type"] in ("Autolink", "Email")):
                place += 1 if after.step < 0 else 2
                self._read_title(_LINK_TITLE.search(self.text, start, end))
                yield Code("void", (start, events[place - 1].end), key=value["dest_url"])
            else:
                key = kind, value and value["dest_url"]
                opened.append(Code("pair", (start, after.start), key=key, is_link=kind == "Link"))
                yield opened[-1]

    def _closing(self, code: Code, start: int, end: int) -> Markup:
        """A link whose text is also its label, as in `[text]`, gets that label written out."""
        assert isinstance(code.opening, tuple)
        if self.text[start:end] in ("]", "][]"):
            return f"][{self.text[code.opening[1] : start]}]"
        self._read_title(_LINK_TITLE.search(self.text, start, end))
        return start, end

    def _inline_html(self, events: list[_Event], place: int) -> tuple[Piece | Half, int]:
        """The code for the tag at `place`, and the place of the next event to read."""
        start, end = span = events[place][3:]
        element = self._tree(self.text[start:end], start).elements()[0]
        name = element.name.removeprefix("/")
        if not name:
            return Code("end", span), place + 1
        if element.name != name:
            code = Code("break", span)
            return code if name in BLOCKS else Half(code, name, False), place + 1
        translate = self._html.read_tag(element, True)
        if name in VOID or name in BLOCKS or self.text.endswith("/>", start, end):
            return Code(
                "break" if name in ("br", *BLOCKS) else "void", span, key=code_key(element)
            ), place + 1
        if translate:
            return Half(Code("void", span, key=code_key(element)), name, True), place + 1
        depth, nested = 0, 0
        for last in range(place, min(len(events), place + 1000)):
            depth += events[last].step
            if depth < 0 or nested > 8:
                break
            if events[last].kind == "InlineHtml" and (tag := re.match(r"<(/?)([\w:-]+)", events[last].value)):
                nested += (tag[2].lower() == name) * (-1 if tag[1] else 1)
            if not (nested or depth):
                return Code("void", (start, events[last].end), key=code_key(element)), last + 1
        return Code("void", span), place + 1

    def _tree(self, text: str, start: int) -> Element:
        return read_html(text, self.name, self.line_at(start), start)

    def _read_html(self, block: _Event) -> None:
        text = self.text[block.start : block.end]
        if self._skipped:
            self._skipped = None if f"</{self._skipped}" in text.lower() else self._skipped
            return
        if ">" in self.text[self.line_starts[self.line_at(block.start) - 1] : block.start]:
            # In a quotation, each line is read alone, so that its marks stay out of the text.
            lines = re.finditer(r"(?m)^[> ]*+(.+)", text)
            parts = [(line[1], block.start + line.start(1)) for line in lines]
        else:
            parts = [(text, block.start)]
        for part, start in parts:
            try:
                root = self._tree(part, start)
            except TermnmtError:  # in Markdown a tag may run on past the end of its block
                continue
            self._html.read(root)
            for element in root.elements():
                is_open = element.inner_end == element.end == root.end and element.children
                if is_open and (element.attributes.get("translate") == "no" or element.name == "pre"):
                    self._skipped = element.name

    def _read_definitions(self, start: int, end: int) -> None:
        for found in _DEFINITION_TITLE.finditer(self.text, start, end):
            self._read_title(found)

    def _read_title(self, found: re.Match[str] | None) -> None:
        if found and found.lastindex:
            title = re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", found[found.lastindex])
            if (unit := Unit([title], self.line_at(found.start()))).has_words:
                escape = partial(re.sub, r"""[\\"'|]""", r"\\\g<0>")
                self.splicer.replace_unit(found.span(found.lastindex), self.add(unit), escape)

    def _written(self, unit: Unit, source: str) -> Markup | None:
        """Emphasis is written as in the source; else with asterisks; else as HTML, which holds anywhere."""
        if not unit.is_changed:
            return None
        pieces = merged(unit.translation or [])
        parts = markup_of(pieces, partial(_escaped, source=source))
        for place, part in enumerate(parts):
            if isinstance(pieces[place], str) and isinstance(part, str):
                follows = "".join(map(self.splicer.render, parts[place + 1 : place + 2]))
                part = re.sub(r"!\Z", r"\\!", part) if follows.startswith("[") else part
                part = re.sub(r"\\\\\Z", "&#92;", part)  # a backslash would escape the bar that ends a cell
                starts_line = not place or getattr(pieces[place - 1], "kind", "") == "break"
                parts[place] = _BLOCK_MARK.sub(r"\1\2\\", part) if starts_line else part
        marks = {place: kind for place, piece in enumerate(pieces) if (kind := _emphasis(piece))}
        wanted = [kind for place, kind in marks.items() if isinstance(pieces[place], Code)]
        for is_last in False, True:
            if not marks or _emphasis_in(self.splicer.render(parts)) == wanted:
                break
            for place, kind in marks.items():
                tag = f"<{'/' * isinstance(pieces[place], Closing)}{_EMPHASIS[kind]}>"
                parts[place] = tag if is_last else self.splicer.render(parts[place]).replace("_", "*")
        return parts


def _variant(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _emphasis(piece: Piece) -> str | None:
    code = piece.code if isinstance(piece, Closing) else piece
    key = code.key if isinstance(code, Code) and code.kind == "pair" else None
    return key[0] if isinstance(key, tuple) and key[0] in _EMPHASIS else None


def _emphasis_in(text: str) -> list[str]:
    starts = (
        _variant(value)[0]
        for kind, value in map(_variant, pyromark.events(text, options=_OPTIONS))
        if kind == "Start"
    )
    return [kind for kind in starts if kind in _EMPHASIS]


def _escaped(text: str, source: str) -> str:
    """What another dialect reads in the `source` stays as it stands there."""
    parts, position = [], 0
    for found in _DIALECT.finditer(text):
        if found[0] in source:
            parts += [_SPECIAL.sub(r"\\\g<0>", text[position : found.start()]), found[0]]
            position = found.end()
    return "".join(parts) + _SPECIAL.sub(r"\\\g<0>", text[position:])
