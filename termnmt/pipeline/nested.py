"""Parts of a line that are translated on their own, and are then one placeholder in their sentence.

These are ICU plurals and selects, labels such as <b>Save As</b>, and text in square brackets.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine
from termnmt.language.lemmas import inflects
from termnmt.language.verbatim import find_messages
from termnmt.language.words import Span
from termnmt.pipeline.annotate import Annotated, Line
from termnmt.results import TermResult, Translation
from termnmt.terms.matcher import Matches
from termnmt.terms.protected import untagged
from termnmt.terms.requirement import Requirement

_LABEL = re.compile(r"[^\W\d_][^.!?;:\t<>{}*]{0,80}")
_LABEL_WORDS = 8
# A citation such as [3, 4], or else words that are no Markdown link and no ending, as in file[s].
_BRACKETED = re.compile(r"\[\d[\d ,;–-]{0,40}\](?!\()|(?<![A-Za-z\d\]!\\])\[[^\[\]\t<>]{1,200}\](?![(\[])")
_AT_EDGE = re.compile(r"(?:^|[.!?。！？\]])\s*$")
_LETTER = re.compile(r"[^\W\d_]")


class Nested(NamedTuple):
    span: Span  # in its line
    line: Line  # as a line of its own
    is_bracketed: bool = False  # the brackets lie outside its span, and go with it


def nested_lines(
    line: Line, engine: Engine, options: TranslateOptions, with_labels: bool = True
) -> list[Nested]:
    text, matches = line
    heads = {r.start for r in matches.requirements if r.category == "message"}
    spans = [(p[0].start, p[-1].end) for p in find_messages(text) if p[0].start in heads] if heads else []
    if spans == [(len(text) - len(text.lstrip()), len(text.rstrip()))]:
        return []
    # Where words inflect, a label must agree with its sentence.
    if with_labels and not (engine.reads_tags or inflects(engine.langs.target)):
        spans = sorted([*spans, *_labels(line, spans, options)])
    bracketed = set()
    if with_labels and "[" in text and not (engine.reads_tags or "symbol" in options.unprotect):
        bracketed = set(_in_brackets(line, spans, options))
        spans = sorted([*spans, *bracketed])
    inside = _by_span(matches.requirements, spans) if spans else []
    return [
        Nested((a, b), (text[a:b], Matches([r.moved(a.__rsub__) for r in own])), (a, b) in bracketed)
        for (a, b), own in zip(spans, inside)
    ]


def _in_brackets(line: Line, nested: Sequence[Span], options: TranslateOptions) -> Iterator[Span]:
    """What square brackets enclose. A small model would drop them, and often the words in them too."""
    text, matches = line
    required = [*nested, *(r.span for r in matches.requirements if r.span)]
    taken, in_nested = ({place for span in spans for place in range(*span)} for spans in (required, nested))
    tagged = untagged(text, options.protection, nested)
    for found in _BRACKETED.finditer(text):
        start, end = found.span()
        first = tagged.to_text(start)
        if (
            any(map(str.isalnum, found[0]))
            and taken.isdisjoint((start, end - 1))
            and in_nested.isdisjoint(range(start, end))
            and tagged.to_line((first, first + end - start)) == (start, end)  # no markup in it or around it
        ):
            yield start + 1, end - 1


def _labels(line: Line, messages: Sequence[Span], options: TranslateOptions) -> Iterator[Span]:
    """Short tagged text whose capital does not just begin a sentence: it names a button or a title."""
    text, matches = line
    tagged = untagged(text, options.protection, messages)
    if not tagged.tags:
        return
    required = [*messages, *(r.span for r in matches.requirements if r.span)]
    inner_places = {place for start, end in required for place in range(start + 1, end)}
    for span in dict.fromkeys(tagged.to_line(tag[:2]) for tag in tagged.tags):
        start, end = span[0], span[0] + len(content := text[slice(*span)].rstrip())
        first, last = tagged.to_text(start), tagged.to_text(end)
        before, after = tagged.text[max(0, first - 20) : first], tagged.text[last : last + 20]
        if (
            _LABEL.fullmatch(content)
            and content[0].isupper()
            and content == tagged.text[first:last]
            and len(content.split()) <= _LABEL_WORDS
            and (before.rstrip()[-1:] not in ".!?" or not content[1:].islower())
            and _LETTER.search(before + after)
            and not (before[-1:].isalnum() or after[:1].isalnum())
            and inner_places.isdisjoint((start, end))
        ):
            yield start, end


def with_translated(line: Line, nested: Sequence[Nested], translations: Sequence[Translation]) -> Line:
    """The line, requiring the translation of each nested line in place of all that is inside it."""
    text, matches = line
    kept = _by_span(matches.requirements, [inner.span for inner in nested])[-1]
    whole = []
    for ((start, end), _, is_bracketed), translation in zip(nested, translations):
        target, is_fixed = translation.text, False
        if is_bracketed:
            start, end, target = start - 1, end + 1, f"[{target}]"
            is_fixed = bool(_AT_EDGE.search(text[max(0, start - 8) : start]))  # it belongs to no sentence
        whole.append(
            Requirement(
                text[start:end], start, end, (target,), kind="protected", category="nested", fixed=is_fixed
            )
        )
    return text, matches._replace(requirements=[*kept, *whole])


def with_inner_results(
    outer: Translation,
    nested: Sequence[Nested],
    translations: Sequence[Translation],
    starts: Sequence[int],
) -> Translation:
    """With the terms and issues of the nested lines, whose translations begin at `starts` in it."""
    terms = outer.terms + [
        _shifted(term, inner.span[0], start + inner.is_bracketed)
        for inner, translation, start in zip(nested, translations, starts)
        for term in translation.terms
    ]
    terms.sort(key=lambda term: len(outer.source) if term.start is None else term.start)
    return replace(outer, terms=terms, issues=outer.issues + [i for t in translations for i in t.issues])


def without_branch_repeats(source: Annotated) -> list[Requirement]:
    """What another's translation must hold. Its language may have other plural forms, so each thing once."""
    if all(r.category != "message" for r in source.requirements):
        return list(source.requirements)
    spans = [(pieces[0].start, pieces[-1].end) for pieces in find_messages(source.tagged.text)]
    *inside, required = _by_span(source.requirements, spans)
    for head, *rest in filter(None, inside):
        required.append(head._replace(targets=(head.source.rsplit(",", 1)[0],)))
        required += {r.targets: r for r in rest if r.category != "message"}.values()
    return required


def _by_span(requirements: Sequence[Requirement], spans: Sequence[Span]) -> list[list[Requirement]]:
    """Those that start in each of `spans`, and then the rest."""
    home = {place: number for number, span in enumerate(spans) for place in range(*span)}
    groups: list[list[Requirement]] = [[] for _ in range(len(spans) + 1)]
    for requirement in requirements:
        groups[-1 if requirement.start is None else home.get(requirement.start, -1)].append(requirement)
    return groups


def _shifted(term: TermResult, source: int, target: int) -> TermResult:
    if term.span:
        term = replace(term, start=term.span[0] + source, end=term.span[1] + source)
    if span := term.target_span:
        term = replace(term, target_start=span[0] + target, target_end=span[1] + target)
    return term
