"""Finding required and forbidden text in a translation, for the pipeline and the evaluator alike."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, islice
from typing import NamedTuple

import ahocorasick

from termnmt.language.lemmas import compound_parts, inflected_forms, inflects, lemma
from termnmt.language.values import Quantity
from termnmt.language.words import TOKEN, Span, glued, tokens
from termnmt.terms.requirement import Requirement

_MOST_MOVES = 300  # tried to make room for one requirement; the exact problem is NP-hard
_MOST_OPTIONS = 100  # spans that one move chooses among
_FEW_TARGETS = 50  # up to here, a scan of the text for each is faster than building an automaton
_MOST_COMPOUND_TESTS = 1_000_000  # words times targets
_LONGEST_KEY = 100  # of the automaton, which is freed by recursion


def occurrences(text: str, target: str) -> Iterator[Span]:
    """Where `target` stands in `text`, spelled exactly and not as part of a longer word."""
    return (span for span in _find(text, target) if _is_whole(text, *span))


def _find(text: str, target: str) -> Iterator[Span]:
    start = text.find(target)
    while target and start >= 0:
        yield start, start + len(target)
        start = text.find(target, start + 1)


def _find_all(text: str, targets: Collection[str]) -> Iterator[tuple[str, Span]]:
    keys = {t for t in targets if 0 < len(t) <= _LONGEST_KEY} if len(targets) > _FEW_TARGETS else set()
    yield from ((target, span) for target in targets if target not in keys for span in _find(text, target))
    if keys:
        automaton = ahocorasick.Automaton()
        for key in keys:
            automaton.add_word(key, key)
        automaton.make_automaton()
        yield from ((key, (last + 1 - len(key), last + 1)) for last, key in automaton.iter(text))


def occurrences_by_target(text: str, requirements: Sequence[Requirement]) -> dict[str, list[Span]]:
    """The `occurrences` of every target, in one pass over the text where they are many."""
    found = defaultdict(list)
    for target, span in _find_all(text, {target for r in requirements for target in r.targets}):
        if _is_whole(text, *span):
            found[target].append(span)
    return found


def locate(
    text: str, requirements: Sequence[Requirement], inflect: str | None = None, known: Mapping[int, Span] = {}
) -> list[Span | None]:
    """A span of its own for each requirement that `text` meets.

    With `inflect`, a language, an inflected form of a term's target meets it too. `known` gives, by index,
    spans at which a target is said to stand; each is taken if it does.
    """
    located: list[Span | None] = [None] * len(requirements)
    for index, (start, end) in known.items():
        if text[start:end] in requirements[index].targets and _is_whole(text, start, end):
            located[index] = start, end
    # Requirements that ask for the same are interchangeable, and are placed as a group.
    groups: dict[_Group, list[int]] = defaultdict(list)
    for index, r in enumerate(requirements):
        if r.targets and not located[index]:
            groups[_Group(r.targets, r.kind == "term", r.soft, r.quantity)].append(index)
    if not groups:
        return located
    exact = occurrences_by_target(text, requirements)
    found = {group: {span for target in group.targets for span in exact[target]} for group in groups}
    _assign(text, groups, found, located)
    # Only where the exact spellings do not suffice are other forms sought, which takes far longer.
    inflect = inflect if inflect and inflects(inflect) else None
    unmet = [group for group, members in groups.items() if not all(located[index] for index in members)]
    if any(group.quantity or (inflect and group.is_term) for group in unmet):
        terms = {target for group in groups if group.is_term for target in group.targets}
        inflected = _inflected(text, terms, inflect) if inflect and any(g.is_term for g in unmet) else {}
        for group, members in groups.items():
            if group.quantity:
                found[group].update(group.quantity.find(text))
            found[group].update(span for t in group.targets if group.is_term for span in inflected.get(t, ()))
            for index in members:
                located[index] = None
        _assign(text, groups, found, located)
    return located


class _Group(NamedTuple):
    targets: tuple[str, ...]
    is_term: bool
    soft: bool
    quantity: Quantity | None


def _assign(
    text: str, groups: dict[_Group, list[int]], found: dict[_Group, set[Span]], located: list[Span | None]
) -> None:
    """Fills `located` for each group's members, from its `found` spans that overlap none already there."""
    taken = {place for span in located if span for place in range(*span)}
    free = ([span for span in found[g] if not taken or taken.isdisjoint(range(*span))] for g in groups)
    choices = [sorted(spans, key=lambda span: (span[0] - span[1], span[0])) for spans in free]
    # Those that must be met go first; among them the longest, which is the one reported if two collide.
    members = list(groups.values())
    order = [
        (group.soft, spans[0][0] - spans[0][1], place)
        for place, (group, spans) in enumerate(zip(groups, choices))
        if spans
    ]
    assignment = _Assignment(choices, len(text))
    for *_, group in sorted(order):
        assignment.assign(group, len(members[group]))
    waiting = list(map(iter, members))
    for span, group in sorted(assignment.groups.items()):
        located[next(waiting[group])] = span


class _Assignment:
    """Spans that do not overlap, each held for a group that has it among its `choices`."""

    def __init__(self, choices: list[list[Span]], length: int) -> None:
        self.groups: dict[Span, int] = {}
        self._choices = list(map(OrderedDict.fromkeys, choices))  # those that were held come last
        self._covering: list[Span | None] = [None] * length  # by character
        self._moves_left = 0

    def assign(self, group: int, count: int) -> None:
        """Hold up to `count` spans for `group`: free ones, then those that others can do without."""
        for span in list(self._choices[group]):
            if count and not self._overlapping(span):
                self._hold(span, group)
                count -= 1
        for _ in range(count):
            self._moves_left = _MOST_MOVES
            if not self._make_room([group], frozenset()):
                return

    def _make_room(self, waiting: list[int], settled: frozenset[Span]) -> bool:
        """Find a span for each of `waiting` and for all that they displace, or else change nothing."""
        if not waiting:
            return True
        group = waiting[0]
        others = (span for span in self._choices[group] if self.groups.get(span) != group)
        options = [(self._overlapping(span), span) for span in islice(others, _MOST_OPTIONS)]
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
        self._choices[group].move_to_end(span)
        self._covering[slice(*span)] = [span] * (span[1] - span[0])

    def _release(self, span: Span) -> int:
        self._covering[slice(*span)] = [None] * (span[1] - span[0])
        return self.groups.pop(span)


def find_forbidden(text: str, requirements: Sequence[Requirement]) -> list[Span]:
    """Forbidden renderings in any case, but for those inside an allowed target."""
    banned = {_folded(banned.strip()) for r in requirements for banned in r.forbidden}
    found = {span for _, span in _find_all(_folded(text), banned) if _is_whole(text, *span)} if banned else ()
    if not found:
        return []
    ends = [0] * len(text)  # of the longest allowed target that starts at each character
    for spans in occurrences_by_target(text, requirements).values():
        for start, end in spans:
            ends[start] = max(ends[start], end)
    reach = list(accumulate(ends, max))
    return sorted((start, end) for start, end in found if reach[start] < end)


def _folded(text: str) -> str:
    """Without case, and with every character in its place."""
    return text.lower() if text.isascii() else "".join(map(_folded_char, text))


@cache
def _folded_char(char: str) -> str:
    return (char.upper() if len(char.upper()) == 1 else char).lower()[0]


def _is_whole(text: str, start: int, end: int) -> bool:
    return not (glued(_before(text, start), text[start:end]) or glued(text[start:end], text[end : end + 2]))


def _before(text: str, start: int) -> str:
    """A letter or digit, or the two characters that end a number such as "1,"."""
    return text[max(0, start - 2 + text[start - 1].isalnum()) : start]


def _inflected(text: str, targets: Collection[str], language: str) -> dict[str, list[Span]]:
    """For each target, where the words of `text` have its lemmas, or a compound has it as a part."""
    keys = {target: tuple(lemma(word, language).casefold() for word in tokens(target)) for target in targets}
    found: dict[tuple[str, ...], list[Span]] = {key: [] for key in keys.values()}
    sizes = defaultdict(set)  # by first word
    for key in filter(None, found):
        sizes[key[0]].add(len(key))
    words = list(TOKEN.finditer(text))
    lemmas = tuple(lemma(word[0], language).casefold() for word in words)
    for first, word in enumerate(lemmas):
        for size in sizes.get(word, ()):
            if first + size <= len(words) and (key := lemmas[first : first + size]) in found:
                found[key].append((words[first].start(), words[first + size - 1].end()))
    spans = {target: list(found[key]) for target, key in keys.items()}
    for target in targets if len(words) * len(targets) <= _MOST_COMPOUND_TESTS else ():
        spans[target] += [
            span for form in inflected_forms(target, language) for span in occurrences(text, form)
        ]
    for target in targets:
        if not (target[1:].islower() or target.istitle()):  # SAP and iPhone keep their case
            stem = next((word for word in tokens(target) if not word.islower()), "")
            spans[target] = [(start, end) for start, end in spans[target] if stem in text[start:end]]
        elif target.isalpha() and len(words) * len(targets) <= _MOST_COMPOUND_TESTS:
            for found_word in words:
                parts = compound_parts(found_word[0], target, language)
                spans[target] += [(found_word.start() + a, found_word.start() + b) for a, b in parts]
    return spans
