"""The model that every format shares: units of text with inline codes."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import Literal, NamedTuple

from termnmt.language.words import Span

Markup = str | Span | list["Markup"]  # new text, a range of the file, or several of these
State = Literal["reviewed", "unreviewed", "fuzzy"]

LETTER = re.compile(r"[^\W\d_]")
_WRAPPING = re.compile(r"[ \t]*+[\r\n][ \t\r\n]*|(?P<run>[ \t]++)")  # a line break with its indentation

_LAST_WORD = re.compile(r"[^\s\u2e80-\uffef]{1,40}\Z|\S{1,2}\Z")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)]*\Z")
_CODE = re.compile(r'</?g(\d{1,9})(?: link)?>|<x(\d{1,9})/>|<br id="(\d{1,9})"/>')
_CODE_LIKE = re.compile(r'</?(?:[gx]|br id=")(\d{1,9})', re.IGNORECASE)


@dataclass(eq=False, slots=True)
class Code:
    """Markup inside a unit.

    A `pair` encloses words. A `void` code may move like a word, and a `break` keeps its place. A `note`,
    such as a footnote's mark, follows the word before it. A `start` or an `end` code is no part of the
    sentence, and is moved to that edge of the unit.
    """

    kind: Literal["pair", "void", "break", "note", "start", "end"]
    opening: Markup
    closing: Markup = ""
    key: Hashable = None  # equal for the same code in an existing translation
    is_link: bool = False


class Closing(NamedTuple):
    code: Code


class Half(NamedTuple):
    """A code that forms a pair with another of the same `name`, if the two nest well."""

    code: Code
    name: Hashable
    opens: bool


Piece = str | Code | Closing


class Unit:
    """A text that is translated as a whole.

    Attributes:
        line: The text with numbered codes, as in `Press <g1>red</g1> or <x2/>.`
        number: The line of the file on which it starts, or in a DOCX its paragraph's number.
        key: What names it in a translated file, if not its position.
        target: In a bilingual file, the existing translation, with the same codes as `line`.
        state: How far `target` can be trusted.
        is_kept: Whether it is left as it is, because it is locked or has a translation that stays.
        translation: The new translation, once `set_translation` has been called.
        is_changed: Whether its words differ from the source's. If not, a writer leaves the text as it was.
        terms: The glossary targets in it, which a line break should not cut.
    """

    def __init__(
        self, pieces: Iterable[Piece], number: int, *, wrapped: bool = False, keeps_codes: bool = False
    ) -> None:
        """With `wrapped`, line breaks are spaces. With `keeps_codes`, those at the edges stay in `line`."""
        self.number = number
        self.key: Hashable = None
        self.target: str | None = None
        self.state: State = "reviewed"
        self.is_kept = False
        self.translation: list[Piece] | None = None
        self.is_changed = False
        self.terms: list[str] = []
        self._wrapped = wrapped
        self._before, self.pieces, self._after = _trimmed(pieces, keeps_codes, wrapped)
        text = "".join(piece for piece in self.pieces if isinstance(piece, str))
        self.has_words = bool(LETTER.search(text))
        self._numbers = _numbered(self.pieces, text)
        self.line = _line(self.pieces, self._numbers)

    @property
    def all_pieces(self) -> list[Piece]:
        """With the white space and the codes at its edges."""
        return [*self._before, *self.pieces, *self._after]

    def line_of(self, pieces: Iterable[Piece]) -> str:
        """An existing translation as a line, in which codes have the numbers of the unit's own."""
        pieces = list(pieces)
        spare = Counter(_identity(p) for p in pieces if isinstance(p, Code)) - Counter(
            map(_identity, self._numbers)
        )
        outside = spare & Counter(_identity(p) for p in (*self._before, *self._after) if isinstance(p, Code))
        dropped: set[Piece] = set()  # as the unit's own codes at its edges are not in its line
        for code in (piece for piece in pieces if isinstance(piece, Code)):
            if outside[_identity(code)]:
                outside[_identity(code)] -= 1
                dropped |= {code, Closing(code)}
        pieces = _trimmed((piece for piece in pieces if piece not in dropped), True, self._wrapped)[1]
        own: dict[Hashable, deque[int]] = defaultdict(deque)
        for code, number in self._numbers.items():
            own[_identity(code)].append(number)
        further = count(max(self._numbers.values(), default=0) + 1)
        numbers = {}
        for code in (piece for piece in pieces if isinstance(piece, Code)):
            same = own[_identity(code)]
            numbers[code] = same.popleft() if same else next(further)
        return _line(pieces, numbers)

    def set_translation(self, line: str) -> list[str]:
        """Take the translation of `self.line`. Returns the codes that it lacked or that did not nest."""
        pieces, faulty = _well_formed(self._parse(line), self._numbers)
        self.is_changed = _without_pairs(pieces) != _without_pairs(self.pieces)
        self.translation = [*self._before, *(pieces if self.is_changed else self.pieces), *self._after]
        return [_line([code], self._numbers) for code in faulty]

    def _parse(self, line: str) -> Iterator[Piece]:
        """Each code counts once. Anything else is text, whatever it looks like."""
        marks: dict[str, Piece] = {}
        for code in self._numbers:
            for mark in (code, Closing(code)) if code.kind == "pair" else (code,):
                marks[_line([mark], self._numbers)] = mark
        position = 0
        for found in _CODE.finditer(line):
            if found[0] in marks:
                yield from (line[position : found.start()], marks.pop(found[0]))
                position = found.end()
        yield line[position:]


def paired(items: Iterable[Piece | Half]) -> list[Piece]:
    """Halves that nest well become pairs. The others keep their own kind of code."""
    pieces: list[Piece] = []
    stack: list[tuple[Hashable, int]] = []  # what is open, and its place among the pieces
    depths: dict[Hashable, list[int]] = defaultdict(list)
    floors = [0]  # a half cannot pair with one outside the pair that it is in
    crossed: dict[Hashable, Code] = {}

    def close_to(depth: int) -> None:
        while len(stack) > depth:
            name, place = stack.pop()
            depths[name].pop()
            if isinstance(code := pieces[place], Code):
                crossed[name] = code

    for item in items:
        if isinstance(item, Half):
            opened = depths[item.name]
            if item.opens:
                opened.append(len(stack))
                stack.append((item.name, len(pieces)))
            elif opened and opened[-1] >= floors[-1]:
                place = stack[opened[-1]][1]
                close_to(opened[-1])
                first = crossed.pop(item.name)
                pieces[place] = pair = Code("pair", first.opening, item.code.opening, first.key)
                pieces.append(Closing(pair))
                continue
            elif item.code.kind == "void" and (opened or item.name in crossed):
                item.code.kind = "break"  # so that it cannot move ahead of its first half
            pieces.append(item.code)
            continue
        if isinstance(item, Closing):
            close_to(floors.pop())
        elif isinstance(item, Code) and item.kind == "pair":
            floors.append(len(stack))
        pieces.append(item)
    return pieces


def markup_of(pieces: Iterable[Piece], escape: Callable[[str], str]) -> list[Markup]:
    """`escape` is applied to the text between the codes."""
    return [
        escape(piece)
        if isinstance(piece, str)
        else piece.opening
        if isinstance(piece, Code)
        else piece.code.closing
        for piece in merged(pieces)
    ]


def merged(pieces: Iterable[Piece]) -> list[Piece]:
    """With neighbouring texts joined, and empty ones dropped."""
    result: list[Piece] = []
    for kind, group in groupby(pieces, type):
        if kind is not str:
            result += group
        elif text := "".join(map(str, group)):
            result.append(text)
    return result


def _trimmed(
    pieces: Iterable[Piece], keeps_codes: bool, wrapped: bool
) -> tuple[list[Piece], list[Piece], list[Piece]]:
    """What comes before the text, the text, and what comes after it."""
    before: list[Piece] = []
    ends: list[Piece] = []
    visible: list[Piece] = []
    for piece in pieces:
        kind = piece.kind if isinstance(piece, Code) else None
        (ends if kind == "end" and visible else before if kind in ("start", "end") else visible).append(piece)
    body, after = deque(_with_notes_attached(merged(visible))), deque(ends)
    while body:
        first, last = body[0], body[-1]
        if isinstance(first, str) and first[0].isspace():
            before.append(first[: len(first) - len(first.lstrip())])
            body.popleft()
            body.extendleft(filter(None, [first.lstrip()]))
        elif isinstance(last, str) and last[-1].isspace():
            after.appendleft(last[len(last.rstrip()) :])
            body.pop()
            body.extend(filter(None, [last.rstrip()]))
        elif keeps_codes:
            break
        elif isinstance(first, Code) and first.kind == "break":
            before.append(body.popleft())
        elif isinstance(last, Code) and last.kind == "break":
            after.appendleft(body.pop())
        elif isinstance(last, Closing) and last.code is first:
            before.append(body.popleft())
            after.appendleft(body.pop())
        else:
            break
    text = [_unwrapped(piece) if wrapped and isinstance(piece, str) else piece for piece in body]
    return before, text, list(after)


def _with_notes_attached(pieces: list[Piece]) -> list[Piece]:
    """A note becomes the end of a pair around the word before it, which the model does not see."""
    result: list[Piece] = []
    pair: Code | None = None
    marks: list[Markup] = []  # of the notes that end that pair
    for piece in pieces:
        last = result[-1] if result else ""
        if not (isinstance(piece, Code) and piece.kind == "note"):
            result.append(piece)
        elif isinstance(last, Closing) and last.code is pair:
            marks.append(piece.opening)
        elif isinstance(last, Closing):
            start = next(place for place in reversed(range(len(result))) if result[place] is last.code)
            result.insert(start, pair := Code("pair", "", marks := [piece.opening], piece.key))
            result.append(Closing(pair))
        elif (
            isinstance(last, str)
            and (word := _LAST_WORD.search(last[-40:]))
            and not _SENTENCE_END.search(word[0])
        ):
            pair = Code("pair", "", marks := [piece.opening], piece.key)
            result[-1:] = filter(None, [last.removesuffix(word[0]), pair, word[0], Closing(pair)])
        else:
            is_apart = isinstance(last, str) and last[-1:].isspace()  # as in "see note 4"
            result.append(Code("void" if is_apart else "break", piece.opening, key=piece.key))
    return result


def _unwrapped(text: str) -> str:
    if "\n" not in text and "\r" not in text:
        return text
    return _WRAPPING.sub(lambda found: found["run"] or " ", text)


def _identity(code: Code) -> Hashable:
    return code.kind, code.key


def _numbered(pieces: Sequence[Piece], text: str) -> dict[Code, int]:
    """A number is passed over if the text holds something that looks like its code."""
    taken = set(map(int, _CODE_LIKE.findall(text)))
    numbers = (number for number in count(1) if number not in taken)
    return {piece: next(numbers) for piece in pieces if isinstance(piece, Code)}


def _line(pieces: Iterable[Piece], numbers: dict[Code, int]) -> str:
    forms = {"pair": "<g{}>", "void": "<x{}/>", "break": '<br id="{}"/>'}
    return "".join(
        piece
        if isinstance(piece, str)
        else ("<g{} link>" if piece.is_link else forms[piece.kind]).format(numbers[piece])
        if isinstance(piece, Code)
        else f"</g{numbers[piece.code]}>"
        for piece in pieces
    )


def _without_pairs(pieces: Iterable[Piece]) -> list[Piece]:
    return merged(p for p in pieces if isinstance(p, str) or (isinstance(p, Code) and p.kind != "pair"))


def _well_formed(pieces: Iterable[Piece], codes: Iterable[Code]) -> tuple[list[Piece], list[Code]]:
    """With every one of `codes`, and well nested; and the codes for which that took a change."""
    result: list[Piece] = []
    faulty: list[Code] = []
    missing, opened = dict.fromkeys(codes), dict[Code, None]()

    def close_inside(outer: Code | None) -> None:
        while opened and (code := opened.popitem()[0]) is not outer:
            result.append(Closing(code))
            faulty.append(code)

    for piece in pieces:
        if isinstance(piece, Closing):
            if piece.code not in opened:
                continue
            close_inside(piece.code)
        elif isinstance(piece, Code):
            del missing[piece]
            if piece.kind == "pair":
                opened[piece] = None
        result.append(piece)
    close_inside(None)
    for code in missing:
        result += [code, Closing(code)] if code.kind == "pair" else [code]
    return merged(result), [*faulty, *missing]
