"""Paired inline tags: HTML and XML elements, Markdown emphasis and links, and subtitle codes."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from termnmt.language.verbatim import ADDRESS, CODE_SPAN, TAG
from termnmt.language.words import Span, is_word_char

# These part the text, and stay where they are.
BLOCK_ELEMENT = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|div|figcaption|footer|h[1-6r]|header|label|li|nav"
    "|[ou]l|option|p|section|table|tbody|t[dhr]|tfoot|thead|title",
    re.IGNORECASE,
)

_MARKUP = re.compile(
    rf"""{CODE_SPAN} | (?P<tag>{TAG}) | {ADDRESS} | \\[*_~\[\]] | __[a-z]\w*__
      | (?P<emphasis>\*{{1,3}}(?!\*)|_{{1,3}}(?!_)|~~)
      | (?P<link>!?\[)
      | (?P<target>\](?:\((?:[^\s()]|\([^\s()]{{0,200}}\)){{0,2000}}+(?:\s"[^"]{{0,200}}")?\))?)
      | \{{\\(?P<style>[bisu])(?P<on>[01])\}}
      | (?<=[A-Za-z])(?P<apostrophe>&(?:\#0?39|\#x27|\#8217|apos|rsquo);)(?=[A-Za-z])""",
    re.VERBOSE,
)
_MAY_HAVE_TAGS = re.compile(r"[<*_~&]|\]\(|\{\\")
_DEEPEST = 64


class Tag(NamedTuple):
    """A pair of tags around `start:end` of the plain text."""

    start: int
    end: int
    opening: str
    closing: str
    depth: int = 0


class TaggedText:
    """A line as plain `text` and the `tags` over it, each before those inside it.

    What lies inside one of the spans in `kept`, which are in order, stays in the text.
    """

    def __init__(self, line: str, kept: Sequence[Span] = ()) -> None:
        self.text = line
        self.tags: list[Tag] = []
        self._ends: list[int] = []  # in the line, of what was taken out
        self._places: list[int] = []  # the same in the text
        self._shifts = [0]  # how much was taken out before each
        if _MAY_HAVE_TAGS.search(line):
            self._take_out(line, kept)

    def to_line(self, span: Span) -> Span:
        """A span of the text in the line, without the tags at its edges."""
        start, end = span
        shifts, places = self._shifts, self._places
        return start + shifts[bisect_right(places, start)], end + shifts[bisect_left(places, end)]

    def to_text(self, place: int) -> int:
        return place - self._shifts[bisect_right(self._ends, place)]

    def _take_out(self, line: str, kept: Sequence[Span]) -> None:
        pairs, cuts = [], dict[Span, str]()  # each cut with what replaces it
        for opening, closing in _pairs(line, kept):
            if closing is None:
                cuts[opening] = "'"
            elif line[opening[1] : closing[0]].strip():  # an empty pair stands for something, like a void tag
                pairs.append((opening, closing))
                cuts[opening] = cuts[closing] = ""
        closed, opened = {end: start for _, (start, end) in pairs}, dict(opening for opening, _ in pairs)
        for place in closed.keys() & opened.keys():  # <b>One</b><i>Two</i> are two words
            if is_word_char(line[closed[place] - 1]) and line[opened[place]].isupper():
                cuts[place, opened[place]] = " "
        spans = sorted(cuts)
        self._ends = [end for _, end in spans]
        self._shifts = [0, *accumulate(end - start - len(cuts[start, end]) for start, end in spans)]
        self._places = [end - shift for end, shift in zip(self._ends, self._shifts[1:])]
        between = (
            line[after:start] + cuts[start, end] for after, (start, end) in zip([0, *self._ends], spans)
        )
        self.text = "".join(between) + line[self._ends[-1] if spans else 0 :]
        around: list[int] = []  # where the enclosing pairs end
        for opening, closing in sorted(pairs):
            while around and around[-1] <= opening[0]:
                around.pop()
            start, end = self.to_text(opening[1]), self.to_text(closing[0])
            self.tags.append(Tag(start, end, line[slice(*opening)], line[slice(*closing)], len(around)))
            around.append(closing[1])


def _pairs(line: str, kept: Sequence[Span]) -> Iterator[tuple[Span, Span | None]]:
    """The spans of opening and closing markup that nest well; and alone, each apostrophe's entity."""
    stack: list[tuple[str, Span]] = []
    depths: dict[str, list[int]] = defaultdict(list)  # of the open tags, by name
    kept_ends = [end for _, end in kept]
    for found in _MARKUP.finditer(line):
        after = bisect_right(kept_ends, found.start())
        if after < len(kept) and kept[after][0] <= found.start() and found.end() <= kept[after][1]:
            continue
        if found["apostrophe"]:
            yield found.span(), None
        name, may_open, may_close = _role(found)
        if may_close and name == "***" and not depths[name] and {n for n, _ in stack[-2:]} == {"*", "**"}:
            middle = found.start() + len(stack[-1][0])  # it closes two pairs
            for closing in ((found.start(), middle), (middle, found.end())):
                yield stack[-1][1], closing
                depths[stack.pop()[0]].pop()
        elif may_close and depths[name]:
            depth = depths[name][-1]
            if found[0] != "]":
                yield stack[depth][1], found.span()
            while len(stack) > depth:
                depths[stack.pop()[0]].pop()
        elif may_open and len(stack) < _DEEPEST:
            depths[name].append(len(stack))
            stack.append((name, found.span()))


def _role(found: re.Match[str]) -> tuple[str, bool, bool]:
    """The name that pairs it, and whether it may open and close a pair."""
    if found["tag"] and not found["void"] and not BLOCK_ELEMENT.fullmatch(found["name"]):
        return found["name"].lower(), not found["closes"], bool(found["closes"])
    if found["style"]:
        return "\\" + found["style"], found["on"] == "1", found["on"] == "0"
    if found["emphasis"]:
        before, after = (
            found.string[found.start() - 1 : found.start()],
            found.string[found.end() : found.end() + 1],
        )
        is_strict = found[0][0] == "_" or (is_word_char(before) and is_word_char(after))  # a_b and 2*3
        may_open = bool(after.strip()) and not (is_strict and is_word_char(before))
        return found[0], may_open, bool(before.strip()) and not (is_strict and is_word_char(after))
    return "[", bool(found["link"]), bool(found["target"])
