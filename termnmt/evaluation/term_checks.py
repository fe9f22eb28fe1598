"""Which of the terms that a line requires stand in a translation of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from termnmt.evaluation.segmentation import unsegmented
from termnmt.language.lemmas import lemma
from termnmt.language.words import Span
from termnmt.terms.locating import find_forbidden, locate
from termnmt.terms.requirement import Requirement


class CheckedLine(NamedTuple):
    text: str  # unsegmented; the spans index it
    terms: Sequence[tuple[Requirement, Span | None]] = ()
    forbidden: Sequence[Span] = ()

    @property
    def spans(self) -> list[Span]:
        return [span for _, span in self.terms if span]

    @property
    def missed(self) -> list[Requirement]:
        return [term for term, span in self.terms if not span]


def check_line(text: str, required: Sequence[Requirement], language: str, inflect: bool) -> CheckedLine:
    text = unsegmented(text, language)
    if not required:
        return CheckedLine(text)
    spans = locate(text, required, language if inflect else None)
    terms = [(term, span) for term, span in zip(required, spans) if term.is_term]
    return CheckedLine(text, terms, find_forbidden(text, required))


def by_term(lines: Iterable[CheckedLine]) -> dict[str, list[tuple[int, Requirement, str | None]]]:
    """For each glossary entry, its occurrences: line number, requirement and the rendering found."""
    found = defaultdict(list)
    for number, line in enumerate(lines, 1):
        for term, span in line.terms:
            found[term.entry].append((number, term, line.text[slice(*span)] if span else None))
    return found


def consistency(lines: Iterable[CheckedLine], inflect: str | None = None) -> float | None:
    """Of the occurrences of repeated terms, the share that have their term's commonest rendering.

    A term that is never found is left out, since its renderings are unknown.
    """

    def agreement() -> Iterator[tuple[int, int]]:
        for found in by_term(lines).values():
            renderings = Counter(_base_form(text, inflect) for _, _, text in found if text)
            if len(found) > 1 and renderings:
                yield max(renderings.values()), len(found)

    agreeing, total = map(sum, zip((0, 0), *agreement()))
    return agreeing / total if total else None


def _base_form(text: str, inflect: str | None) -> str:
    return (" ".join(lemma(word, inflect) for word in text.split()) if inflect else text).casefold()
