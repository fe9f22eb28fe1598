"""The last resort, for a line that the search could not make right."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from termnmt.language.numbers import indivisible
from termnmt.language.pairs import uses_spaces
from termnmt.language.words import TOKEN, Span, join_apart, word_splitter
from termnmt.terms.locating import find_forbidden, locate
from termnmt.terms.requirement import Requirement

_JOINER = re.compile(r"(?<=\w)[-'’](?=\w)")
_CONTEXT = 2  # characters on either side that a change looks at


class Repaired(NamedTuple):
    text: str
    spans: Sequence[Span | None]  # of each requirement's target
    inserted: Collection[int] = ()  # the indices of the requirements whose targets were put in
    removed: Sequence[str] = ()  # the forbidden text that was cut out or broken up


def repair(
    text: str,
    source_length: int,
    requirements: Sequence[Requirement],
    language: str,
    inflect: str | None = None,
    unwanted: Sequence[Span] = (),
) -> Repaired:
    """`text` without forbidden renderings or the `unwanted` spans, and with every hard requirement met.

    A target goes in at the word boundary nearest its relative position in the source.
    """
    inserted: set[int] = set()
    removed = [text[start:end] for start, end in unwanted]
    for span in reversed(unwanted):
        text = _without(text, *span)
    text = _without_forbidden(text, requirements, inflect, removed)
    spans = locate(text, requirements, inflect)
    # One round is enough, as no step touches a span that is held, unless `locate` gives up on a tangle.
    for _ in requirements:
        missing = [i for i, r in enumerate(requirements) if r.is_hard and not spans[i]]
        if not missing:
            break
        places = _boundaries(text, filter(None, spans), language)
        insertions = []
        for index in missing:
            start = requirements[index].start
            share = 1 if start is None else start / max(source_length, 1)
            insertions.append((_nearest(places, share * len(text)), index))
        editor = _Editor(text)
        for place, index in sorted(insertions, reverse=True):
            place -= editor.move_to(place)
            editor.window = _with_inserted(editor.window, place, requirements[index].targets[0], language)
        text = _without_forbidden(str(editor), requirements, inflect, removed)
        spans = locate(text, requirements, inflect)
        inserted.update(missing)
    return Repaired(text, spans, inserted, removed)


class _Editor:
    """Changes to a text, made from its end backwards. Each copies only the `window` around it."""

    def __init__(self, text: str) -> None:
        self._text, self._start = text, len(text)
        self.window = ""
        self._finished: list[str] = []  # last first

    def move_to(self, place: int) -> int:
        """Open the window just before `place`, as far as the last change, and return its offset."""
        start = max(place - _CONTEXT, 0)
        self._finished.append(self.window[2 * _CONTEXT :])
        self.window, self._start = self._text[start : self._start] + self.window[: 2 * _CONTEXT], start
        return start

    def __str__(self) -> str:
        return self._text[: self._start] + self.window + "".join(reversed(self._finished))


def _boundaries(text: str, terms: Iterable[Span], language: str) -> list[int]:
    """The starts of words and the end of the last, outside `terms`; failing those, the end of the indent."""
    words = [span for span in word_splitter(language).spans(text) if text[span[0]].isalnum()]
    places = {start for start, _ in words} | {end for _, end in words[-1:]}
    whole = [*terms, *(found.span() for found in TOKEN.finditer(text)), *indivisible(text)]
    places -= {place for start, end in whole for place in range(start + 1, end)}
    if uses_spaces(language):  # not inside "it's" or "e-mail"
        places -= {found.end() for found in _JOINER.finditer(text)}
    return sorted(places) or [len(text) - len(text.lstrip())]


def _nearest(places: list[int], position: float) -> int:
    after = bisect_left(places, position)
    return min(places[max(after - 1, 0) : after + 1], key=lambda place: abs(place - position))


def _with_inserted(text: str, place: int, target: str, language: str) -> str:
    left, right = text[:place], text[place:]
    if uses_spaces(language):
        starts_word = right[:1].isalnum()
        left += " " * (bool(left[-1:].strip()) and not starts_word)
        right = " " * starts_word + right
    return join_apart(join_apart(left, target), right)


def _without_forbidden(
    text: str, requirements: Sequence[Requirement], inflect: str | None, removed: list[str]
) -> str:
    """Adds what it finds to `removed`. Each pass drops text or widens a gap that a ban spans, so it ends."""
    while found := find_forbidden(text, requirements):
        spans = list(filter(None, locate(text, requirements, inflect)))
        edges = {edge for span in spans for edge in span}
        held = {place for span in spans for place in range(*span)}
        done, editor = len(text) + 1, _Editor(text)
        for start, end in reversed(found):
            if end >= done:  # it touches the last change, so the next pass looks again
                continue
            done = start
            removed.append(text[start:end])
            inner = sorted(edges.intersection(range(start + 1, end)))
            parts = pairwise([start, *inner, end])
            loose = [(a, b) for a, b in parts if not inner or (a not in held and text[a:b].strip())]
            # A term that the ban runs into stays; two that spell it together are moved apart.
            offset = editor.move_to(start)
            if loose:
                editor.window = _without(editor.window, loose[0][0] - offset, loose[0][1] - offset)
            else:
                editor.window = f"{editor.window[: inner[0] - offset]} {editor.window[inner[0] - offset :]}"
        text = str(editor)
    return text


def _without(text: str, start: int, end: int) -> str:
    left, right = text[:start], text[end:]
    if not left[-1:].strip() and right[:1] == " ":
        return left + right[1:]
    return join_apart(left.removesuffix(" ") if right[:1] in ".,;:!?" else left, right)
