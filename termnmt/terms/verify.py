"""The check of finished text, shared by translation and evaluation."""

import re
from collections.abc import Iterator, Sequence

from termnmt.terms.requirement import Requirement
from termnmt.text.lemmas import inflects, lemma
from termnmt.text.words import TOKEN, Span, glued


def occurrences(text: str, target: str) -> Iterator[Span]:
    """Where `target` stands in `text`, spelled exactly and not as part of a longer word."""
    start = text.find(target)
    while start >= 0:
        if _is_whole(text, start, start + len(target)):
            yield start, start + len(target)
        start = text.find(target, start + 1)


def locate(text: str, requirements: Sequence[Requirement], inflect: str | None = None) -> list[Span | None]:
    """A span of its own for each requirement that `text` meets.

    With `inflect`, a language, an inflected form of a term's target meets it too.
    """
    options: dict[tuple[str, ...], list[Span]] = {}
    for requirement in requirements:
        if requirement.targets not in options:
            language = inflect if requirement.kind == "term" else None
            options[requirement.targets] = sorted(
                {span for target in requirement.targets for span in _forms(text, target, language)},
                key=lambda span: (span[0] - span[1], span[0]),
            )
    choices = [options[requirement.targets] for requirement in requirements]
    placed: dict[int, Span] = {}

    def place(index: int, moved: set[int]) -> bool:
        """Take a free span, or else one whose holders can all move elsewhere."""
        moved.add(index)
        for may_displace in (False, True):
            for start, end in choices[index]:
                holders = [other for other, (a, b) in placed.items() if a < end and start < b]
                if holders and not (may_displace and moved.isdisjoint(holders)):
                    continue
                before = dict(placed)
                for other in holders:
                    del placed[other]
                placed[index] = start, end
                if all(place(other, moved) for other in holders):
                    return True
                placed.clear()
                placed.update(before)
        return False

    # Those that must be met go first; among them the longest, which is the one reported if two collide.
    longest = [spans[0][1] - spans[0][0] if spans else 0 for spans in choices]
    for index in sorted(range(len(choices)), key=lambda i: (requirements[i].soft, -longest[i])):
        place(index, set())
    return [placed.get(index) for index in range(len(choices))]


def find_forbidden(text: str, requirements: Sequence[Requirement]) -> list[Span]:
    """Forbidden renderings in any case, but for those inside an allowed target."""
    found = {
        match.span()
        for banned in {banned for requirement in requirements for banned in requirement.forbidden}
        for match in re.finditer(re.escape(banned), text, re.IGNORECASE)
        if _is_whole(text, *match.span())
    }
    if not found:
        return []
    allowed = [span for r in requirements for target in r.targets for span in occurrences(text, target)]
    return sorted(
        (start, end) for start, end in found if not any(a <= start and end <= b for a, b in allowed)
    )


def _is_whole(text: str, start: int, end: int) -> bool:
    return not (
        glued(text[start - 1 : start], text[start:end]) or glued(text[start:end], text[end : end + 1])
    )


def _forms(text: str, target: str, language: str | None) -> Iterator[Span]:
    yield from occurrences(text, target)
    if language and inflects(language):
        wanted = [lemma(word, language).casefold() for word in TOKEN.findall(target)]
        tokens = list(TOKEN.finditer(text))
        lemmas = [lemma(token[0], language).casefold() for token in tokens]
        for first in range(len(tokens) - len(wanted) + 1):
            if wanted and lemmas[first : first + len(wanted)] == wanted:
                yield tokens[first].start(), tokens[first + len(wanted) - 1].end()
