"""A paragraph of a Word file, or of a chart or diagram in it, as a unit."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from termnmt.documents.units import LETTER, Closing, Code, Half, Markup, Piece, Unit, merged, paired
from termnmt.documents.xml_tree import Element, escape
from termnmt.errors import StrPath
from termnmt.text import limits

_CONTAINERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "fldSimple", "dir", "bdo")
_PROPERTIES = ("pPr", "endParaRPr", "smartTagPr", "customXmlPr", "fldData")
_DISPOSABLE = ("proofErr", "lastRenderedPageBreak", "softHyphen")  # Word works these out again
_UNSEEN = ("del", "moveFrom", "commentReference")
_BREAKS = ("br", "cr", "tab", "ptab", "footnoteRef", "endnoteRef", "annotationRef")
_WORD = re.compile(r"[\dA-Za-z\xc0-\u052f]+")  # in Latin, Greek or Cyrillic letters
_RANGE = re.compile(r"(bookmark|perm|\w+Range)(Start|End)")
_TEXT_FIELD = re.compile(r"\s*(?:HYPERLINK|REF|STYLEREF|TOC|TITLE|SUBJECT|FORMTEXT)\b", re.IGNORECASE)
_NO_EFFECT = ("lang", "noProof", "webHidden", "hint", "dirty", "err", "altLang", "smtClean")


class _Format(NamedTuple):
    key: tuple[object, ...]  # equal for formats that look the same
    markup: Markup


class _Text(NamedTuple):
    text: str
    format: _Format


class Paragraph:
    """Text in the commonest format of a paragraph or link is plain. Each run in another is a pair."""

    def __init__(self, element: Element, name: StrPath, number: int) -> None:
        self._name, self._number = name, number
        self._prefix, self._namespace = element.prefix, element.namespace
        self._is_word = "wordprocessingml" in element.namespace
        self._texts: dict[Code, _Text] = {}  # codes that stand for text until the formats are known
        self._formats: dict[Code | None, _Format] = {}  # of the text directly in each pair, and in none
        content = [child for child in element.elements() if child.name not in _PROPERTIES]
        self.span = (content[0].start, content[-1].end) if content else element.inner
        self.unit = Unit(self._formatted(self._closed_fields(paired(self._items(content)))), number)

    def written(self) -> Markup | None:
        if not self.unit.is_changed:
            return None
        parts: list[Markup] = []
        formats = [self._formats[None]]
        for piece in merged(self.unit.translation or []):
            if isinstance(piece, str):
                parts.append(self._text_run(piece, formats[-1]))
            elif isinstance(piece, Closing):
                parts.append(piece.code.closing)
                formats.pop()
            else:
                parts.append(piece.opening)
                formats += [self._formats.get(piece, formats[-1])] * (piece.kind == "pair")
        return parts

    def _items(self, elements: list[Element]) -> Iterator[Piece | Half]:
        for element in elements:
            name = element.name if element.namespace == self._namespace else "foreign"
            holder = element.find("sdtContent") if name == "sdt" else element
            content = (
                [child for child in holder.elements() if child.name not in _PROPERTIES] if holder else []
            )
            is_computed = name == "fldSimple" and not _TEXT_FIELD.match(self._attribute(element, "instr"))
            if name == "r":
                yield from self._run(element)
            elif name in _CONTAINERS and content and not is_computed:
                edges = (element.start, content[0].start), (content[-1].end, element.end)
                yield (code := Code("pair", *edges, (name, self._attribute(element, "anchor"))))
                yield from self._items(content)
                yield Closing(code)
            elif mark := _RANGE.fullmatch(name):
                opens = mark[2] == "Start"
                code = Code("start" if opens else "end", element.span, key=mark[1])
                is_own = self._attribute(element, "name") != "_GoBack"  # Word's mark of the last edit
                yield Half(code, (mark[1], self._attribute(element, "id")), opens) if is_own else code
            elif name not in _DISPOSABLE:
                yield _code(element, element.span)

    def _run(self, run: Element) -> Iterator[Piece | Half]:
        properties = run.find("rPr")
        format_ = _Format(_appearance(properties), properties.span) if properties else _Format((), "")
        for child in run.elements():
            if child.name in ("t", "noBreakHyphen"):
                text = child.text if child.name == "t" else "\u2011"
                text = (
                    text
                    if child.attributes.get("xml:space") == "preserve" or not self._is_word
                    else text.strip(" \t\r\n")
                )
                self._texts[code := Code("void", [run.opening, format_.markup, child.span, run.closing])] = (
                    _Text(text, format_)
                )
                yield code
            elif child is not properties and child.name not in _DISPOSABLE:
                yield self._run_code(child, [run.opening, format_.markup, child.span, run.closing])

    def _run_code(self, element: Element, markup: Markup) -> Piece | Half:
        step = self._attribute(element, "fldCharType")
        if step == "begin":
            return Half(Code("break", markup, key="field"), "field", True)
        if step == "end":
            return Half(Code("break", markup), "field", False)
        if step or element.name == "instrText":
            return Code("break", markup, key=("instruction", element.text if not step else None))
        return _code(element, markup)

    def _closed_fields(self, pieces: list[Piece]) -> list[Piece]:
        """A field's instruction joins its opening. A field whose text Word computes becomes one void code."""
        result: list[Piece] = []
        starts: list[int] = []
        for piece in pieces:
            result.append(piece)
            if isinstance(piece, Code) and piece.kind == "pair":
                starts.append(len(result) - 1)
                if len(starts) > limits.NESTING:
                    raise limits.too_deep(self._name, self._number)
            elif isinstance(piece, Closing):
                start = starts.pop()
                code, inside = piece.code, result[start + 1 : -1]
                markup = [
                    p.code.closing if isinstance(p, Closing) else getattr(p, "opening", "") for p in inside
                ]
                keys = [getattr(p, "key", None) for p in inside]
                if code.key == "field":
                    end = keys.index(("instruction", None)) + 1 if ("instruction", None) in keys else 0
                    instruction = "".join(
                        k[1] or "" for k in keys[:end] if isinstance(k, tuple) and k[0] == "instruction"
                    )
                    if _TEXT_FIELD.match(instruction) and inside[end:]:
                        code.opening, code.key = [code.opening, markup[:end]], instruction
                        del result[start + 1 : start + 1 + end]
                    else:
                        result[start:] = [Code("void", [code.opening, markup, code.closing], key=instruction)]
                elif not inside:  # an empty bookmark
                    result[start:] = [Code("start", [code.opening, code.closing])]
        return result

    def _formatted(self, pieces: list[Piece]) -> list[Piece]:
        items: list[tuple[Piece | _Text, Code | None]] = []  # each with the pair that it lies in
        lengths: dict[Code | None, Counter[tuple[object, ...]]] = defaultdict(Counter)
        formats: dict[tuple[object, ...], _Format] = {}
        holders: list[Code | None] = [None]
        for piece in pieces:
            if isinstance(piece, Closing):
                holders.pop()
            if isinstance(piece, Code) and (text := self._texts.get(piece)):
                formats.setdefault(text.format.key, text.format)
                lengths[holders[-1]][text.format.key] += len(text.text.strip())
                _add_text(items, text, holders[-1])
            else:
                items.append((piece, holders[-1]))
                holders += [piece] if isinstance(piece, Code) and piece.kind == "pair" else []
        self._formats = {holder: formats[counts.most_common(1)[0][0]] for holder, counts in lengths.items()}
        self._formats.setdefault(None, _Format((), ""))
        result: list[Piece] = []
        for item, holder in items:
            if not isinstance(item, _Text):
                result.append(item)
            elif item.format.key == self._formats[holder].key or item.text in ("", " "):
                result.append(item.text)
            else:
                self._add_pair(result, item)
        return result

    def _add_pair(self, pieces: list[Piece], item: _Text) -> None:
        """Two pairs that touch are read as two words, so the rest of a word joins the pair before it."""
        text = item.text
        if pieces and isinstance(last := pieces[-1], Closing) and (rest := _WORD.match(text)):
            if not LETTER.search(text):  # such as a raised number
                pieces.append(Code("note", self._text_run(text, item.format), key=text))
                return
            if not last.code.closing and _WORD.match(str(pieces[-2])[-1]):
                pieces.insert(-1, rest[0])
                text = text[rest.end() :]
        if words := text.strip() or text:  # spaces alone may be an underlined blank
            self._formats[code := Code("pair", "", "", item.format.key)] = item.format
            before, _, after = text.partition(words)
            pieces += filter(None, [before, code, words, Closing(code), after])

    def _text_run(self, text: str, format_: _Format) -> Markup:
        w, space = self._prefix, ' xml:space="preserve"' * self._is_word
        return [f"<{w}r>", format_.markup, f"<{w}t{space}>{escape(text)}</{w}t></{w}r>"]

    def _attribute(self, element: Element, name: str) -> str:
        return element.attributes.get(self._prefix + name, "")


def _add_text(items: list[tuple[Piece | _Text, Code | None]], text: _Text, holder: Code | None) -> None:
    """Word splits runs for reasons of its own, so neighbours that look the same are joined."""
    last = items[-1][0] if items else None
    if isinstance(last, _Text) and (last.format.key == text.format.key or text.text in ("", " ")):
        items[-1] = _Text(last.text + text.text, last.format), holder
    else:
        items.append((text, holder))


def _code(element: Element, markup: Markup) -> Code:
    if any(element.descendants("anchor")):  # a floating picture or text box
        return Code("start", markup)
    if element.name in _UNSEEN or not element.name:
        return Code("end", markup)
    if element.name in ("footnoteReference", "endnoteReference"):
        return Code("note", markup, key=element.name)
    return Code("break" if element.name in _BREAKS else "void", markup, key=element.name)


def _appearance(element: Element) -> tuple[object, ...]:
    """Its attributes and children, but for those that change nothing that a reader sees."""
    attributes = sorted(
        item for item in element.attributes.items() if item[0].rpartition(":")[2] not in _NO_EFFECT
    )
    children = (
        (child.name, *_appearance(child)) for child in element.elements() if child.name not in _NO_EFFECT
    )
    return *attributes, *(child for child in children if child != ("rFonts",))
