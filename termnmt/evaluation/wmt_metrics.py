"""The term metrics of the WMT21 and WMT25 terminology tasks, which keep their own rules of matching."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import ahocorasick

from termnmt.evaluation.placement import Window, best_overlaps
from termnmt.evaluation.sacrebleu_internals import shifted
from termnmt.evaluation.segmentation import is_segmented, unsegmented
from termnmt.language.lemmas import lemma
from termnmt.language.pairs import uses_spaces
from termnmt.language.words import TOKEN, Span
from termnmt.terms.glossary import Glossary, TermMapping, as_glossary
from termnmt.terms.requirement import Requirement

Words = tuple[str, ...]
_TERM_EDIT_COST = 2


class TaggedReference(NamedTuple):
    words: Words
    terms: list[tuple[Span, list[Words]]]  # the words that each covers, and its accepted forms

    @classmethod
    def of(
        cls, text: str, terms: Iterable[tuple[Span, Sequence[str]]], split: Callable[[str], Words]
    ) -> "TaggedReference":
        """`terms` are spans of `text` with their targets."""
        tagged = []
        for (start, end), targets in terms:
            last = len(split(text[:end]))
            forms = dict.fromkeys(map(split, [text[start:end], *targets]))
            tagged.append(((last - len(next(iter(forms))), last), list(filter(None, forms))))
        return cls(split(text), tagged)

    @classmethod
    def annotated(cls, text: str, terms: Iterable[Requirement], language: str) -> "TaggedReference":
        return cls.of(text, (((t.start or 0, t.end or 0), t.targets) for t in terms), splitter(language))


def splitter(language: str, *, tokenised: bool = True) -> Callable[[str], Words]:
    """WMT21 text has its tokens between spaces. Chinese goes by character, whoever segmented it."""
    if tokenised and uses_spaces(language):
        return lambda text: tuple(text.split())
    return lambda text: tuple(TOKEN.findall(text))


def exact_matches(output: Words, reference: TaggedReference, language: str) -> tuple[int, int]:
    """How many terms the output has as they are, and how many more among its lemmas."""
    taken: set[int] = set()

    def missing(words: Words, terms: list[list[Words]]) -> Iterator[list[Words]]:
        for forms in terms:
            place = next((p for form in forms for p in _places(words, form) if p not in taken), None)
            if place is None:
                yield forms
            else:
                taken.add(place)

    inexact = list(missing(output, [forms for _, forms in reference.terms]))
    absent = inexact and list(missing(tuple(lemma(word, language) for word in output), inexact))
    return len(reference.terms) - len(inexact), len(inexact) - len(absent)


def window_overlaps(output: Words, reference: TaggedReference, size: int) -> list[float]:
    """For each term that the output has in the reference's form; the official scorer seeks no other."""
    wanted = defaultdict(list)
    for (start, end), _ in reference.terms:
        wanted[reference.words[start:end]].append(_window(reference.words, start, end, size))
    return [
        overlap
        for form, windows in wanted.items()
        for overlap in best_overlaps(
            windows, [_window(output, place, place + len(form), size) for place in _places(output, form)]
        )
    ]


def term_edit_rate(output: Words, reference: TaggedReference) -> float:
    """TERm: TER in which a reference term's word costs double to insert or to substitute."""
    if not reference.words:
        return float(bool(output))
    costs = [1] * len(reference.words)
    for (start, end), _ in reference.terms:
        costs[start:end] = [_TERM_EDIT_COST] * (end - start)
    shifts, words = shifted(output, reference.words)
    row = list(range(len(words) + 1))
    for wanted, cost in zip(reference.words, costs):
        above, row = row, [row[0] + cost]
        for word, diagonal, up in zip(words, above, above[1:]):
            row.append(min(diagonal + cost * (word != wanted), up + cost, row[-1] + 1))
    return (shifts + row[-1]) / len(reference.words)


def term_success(
    glossaries: Sequence[Glossary | TermMapping | None],
    sources: Sequence[str],
    outputs: Sequence[str],
    references: Sequence[str],
    language: str,
) -> Iterator[tuple[float, int]]:
    """WMT25's rule for documents. For each line, the summed success of its terms and their number."""
    step = len(outputs) // 500 + 1
    segmented = any(is_segmented("\n".join(lines[::step])) for lines in (outputs, references))

    def folded(text: str) -> str:  # stray spaces count in the official rule, so only a segmenter's go
        return (unsegmented(text, language) if segmented else text).lower()

    previous: object = object()
    for glossary, source, output, reference in zip(
        glossaries, map(str.lower, sources), map(folded, outputs), map(folded, references)
    ):
        if glossary is not previous:
            previous, targets, automaton = glossary, defaultdict(list), ahocorasick.Automaton()
            for entry in as_glossary(glossary):  # entries that differ only in case count separately
                targets[entry.source.lower()].append(list(map(folded, entry.targets)))
                automaton.add_word(entry.source.lower(), entry.source.lower())
            automaton.make_automaton()
        rates = [
            min(1, sum(map(output.count, variants)) / source.count(term))
            for term in dict.fromkeys(term for _, term in (automaton.iter(source) if targets else ()))
            for variants in targets[term]
            if any(variant in reference for variant in variants)
        ]
        yield sum(rates), len(rates)


def _places(words: Words, form: Words) -> list[int]:
    return [place for place in range(len(words)) if words[place : place + len(form)] == form]


def _window(words: Words, start: int, end: int, size: int) -> Window:
    left, right = ([w for w in side if any(map(str.isalnum, w))] for side in (words[:start], words[end:]))
    return left[-size:] + right[:size]
