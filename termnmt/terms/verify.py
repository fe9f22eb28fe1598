"""The check of finished text, shared by translation and evaluation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from termnmt.terms.requirement import Requirement
from termnmt.text.lemmas import inflects, lemma
from termnmt.text.words import TOKEN, Span, glued, tokens

_MOST_MOVES = 300  # tried to make room for one requirement; the exact problem is NP-hard


def occurrences(text: str, target: str) -> Iterator[Span]:
    """Where `target` stands in `text`, spelled exactly and not as part of a longer word."""
    start = text.find(target)
    while target and start >= 0:
        if _is_whole(text, start, start + len(target)):
            yield start, start + len(target)
        start = text.find(target, start + 1)


def locate(text: str, requirements: Sequence[Requirement], inflect: str | None = None) -> list[Span | None]:
    """A span of its own for each requirement that `text` meets.

    With `inflect`, a language, an inflected form of a term's target meets it too.
    """
    # Requirements that ask for the same are interchangeable, and are placed as a group.
    groups: dict[tuple[tuple[str, ...], bool, bool], list[int]] = defaultdict(list)
    for index, requirement in enumerate(requirements):
        groups[requirement.targets, requirement.kind == "term", requirement.soft].append(index)
    choices = []
    for targets, is_term, _ in groups:
        spans = {span for target in targets for span in occurrences(text, target)}
        if is_term and inflect and inflects(inflect):
            spans.update(_inflected(text, targets, inflect))
        choices.append(sorted(spans, key=lambda span: (span[0] - span[1], span[0])))

    # Those that must be met go first; among them the longest, which is the one reported if two collide.
    members = list(groups.values())
    order = [
        (soft, spans[0][0] - spans[0][1], group)
        for group, ((_, _, soft), spans) in enumerate(zip(groups, choices))
        if spans
    ]
    seating = _Seating(choices, len(text))
    for *_, group in sorted(order):
        seating.seat(group, len(members[group]))
    located: list[Span | None] = [None] * len(requirements)
    for span, group in sorted(seating.groups.items()):
        located[members[group].pop(0)] = span
    return located


class _Seating:
    """Spans that do not overlap, each held for a group that has it among its `choices`."""

    def __init__(self, choices: list[list[Span]], length: int) -> None:
        self.groups: dict[Span, int] = {}
        self._choices = choices
        self._covering: list[Span | None] = [None] * length  # by character
        self._moves_left = 0

    def seat(self, group: int, count: int) -> None:
        """Hold up to `count` spans for `group`: free ones, then those that others can do without."""
        for span in self._choices[group]:
            if count and not self._overlapping(span):
                self._hold(span, group)
                count -= 1
        for _ in range(count):
            self._moves_left = _MOST_MOVES
            if not self._make_room([group], frozenset()):
                return

    def _make_room(self, waiting: list[int], settled: frozenset[Span]) -> bool:
        """Seat each of `waiting` and all that they displace, or else change nothing."""
        if not waiting:
            return True
        group = waiting[0]
        options = [(self._overlapping(s), s) for s in self._choices[group] if self.groups.get(s) != group]
        for held, span in sorted(options, key=lambda option: len(option[0])):
            if not self._moves_left or not settled.isdisjoint(held):
                continue
            self._moves_left -= 1
            displaced = [self._release(other) for other in held]
            self._hold(span, group)
            if self._make_room(waiting[1:] + displaced, settled | {span}):
                return True
            self._release(span)
            for other, owner in zip(held, displaced):
                self._hold(other, owner)
        return False

    def _overlapping(self, span: Span) -> list[Span]:
        return list(dict.fromkeys(filter(None, self._covering[slice(*span)])))

    def _hold(self, span: Span, group: int) -> None:
        self.groups[span] = group
        self._covering[slice(*span)] = [span] * (span[1] - span[0])

    def _release(self, span: Span) -> int:
        self._covering[slice(*span)] = [None] * (span[1] - span[0])
        return self.groups.pop(span)


def find_forbidden(text: str, requirements: Sequence[Requirement]) -> list[Span]:
    """Forbidden renderings in any case, but for those inside an allowed target."""
    found = {
        match.span(1)
        for banned in {banned.strip() for r in requirements for banned in r.forbidden} - {""}
        for match in re.finditer(f"(?=({re.escape(banned)}))", text, re.IGNORECASE)
        if _is_whole(text, *match.span(1))
    }
    if not found:
        return []
    ends = [0] * len(text)  # of the longest allowed target that starts at each character
    for target in {target for requirement in requirements for target in requirement.targets}:
        for start, end in occurrences(text, target):
            ends[start] = max(ends[start], end)
    reach = list(accumulate(ends, max))
    return sorted((start, end) for start, end in found if reach[start] < end)


def _is_whole(text: str, start: int, end: int) -> bool:
    return not (
        glued(text[start - 1 : start], text[start:end]) or glued(text[start:end], text[end : end + 1])
    )


def _inflected(text: str, targets: Sequence[str], language: str) -> Iterator[Span]:
    """Where the words of `text` have the lemmas of one of `targets`."""
    wanted = {tuple(lemma(word, language).casefold() for word in tokens(target)) for target in targets}
    words = list(TOKEN.finditer(text))
    lemmas = tuple(lemma(word[0], language).casefold() for word in words)
    for size in set(map(len, wanted)) - {0}:
        for first in range(len(words) - size + 1):
            if lemmas[first : first + size] in wanted:
                yield words[first].start(), words[first + size - 1].end()
