"""ICU plurals and selects. Each is translated branch by branch, and is one placeholder in its sentence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from termnmt.language.verbatim import find_messages
from termnmt.language.words import Span
from termnmt.pipeline.annotate import Annotated, Line
from termnmt.results import TermResult, Translation
from termnmt.terms.matcher import Matches
from termnmt.terms.requirement import Requirement


class Message(NamedTuple):
    span: Span  # in its line
    line: Line  # as a line of its own


def messages_of(line: Line) -> list[Message]:
    """Those that are only a part of the line."""
    text, matches = line
    heads = {r.start for r in matches.requirements if r.category == "message"}
    spans = [(p[0].start, p[-1].end) for p in find_messages(text) if p[0].start in heads] if heads else []
    if spans == [(len(text) - len(text.lstrip()), len(text.rstrip()))]:
        return []
    inside = _by_span(matches.requirements, spans)
    return [
        Message((start, end), (text[start:end], Matches([r.moved(start.__rsub__) for r in own])))
        for (start, end), own in zip(spans, inside)
    ]


def with_translated(line: Line, messages: Sequence[Message], translations: Sequence[Translation]) -> Line:
    """The line, requiring the translation of each message in place of all that is inside it."""
    text, matches = line
    kept = _by_span(matches.requirements, [message.span for message in messages])[-1]
    whole = [
        Requirement(source, *span, (translation.text,), kind="protected", category="message")
        for (span, (source, _)), translation in zip(messages, translations)
    ]
    return text, matches._replace(requirements=[*kept, *whole])


def with_inner_results(
    outer: Translation,
    messages: Sequence[Message],
    translations: Sequence[Translation],
    starts: Sequence[int],
) -> Translation:
    """With the terms and issues of the messages, whose translations begin at `starts` in the outer one."""
    terms = outer.terms + [
        _shifted(term, message.span[0], start)
        for message, translation, start in zip(messages, translations, starts)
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
