"""A line's way through the stages: annotate, segment, translate and retry, repair, join."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine, Verdict
from termnmt.language.words import Span
from termnmt.pipeline.annotate import Line, annotate
from termnmt.pipeline.join import best_combinations, join_line
from termnmt.pipeline.repair import Repaired, repair
from termnmt.pipeline.retry import translate_segments
from termnmt.pipeline.segment import Part, segment_line
from termnmt.results import Issue, Status, TermResult, Translation
from termnmt.runtime import without_garbage_collection
from termnmt.terms.locating import find_forbidden
from termnmt.terms.requirement import Requirement


class Finished(NamedTuple):
    """A translation, and the segments that it was joined from."""

    translation: Translation
    parts: Sequence[Part]
    verdicts: Sequence[Verdict]
    starts: Sequence[int]  # of each candidate in the translation


def _never_cancelled() -> None:
    pass


@without_garbage_collection()
def translate_lines(
    lines: Sequence[Line],
    engine: Engine,
    options: TranslateOptions,
    check_cancelled: Callable[[], None] = _never_cancelled,
) -> list[Translation]:
    """The lines' segments go to `engine` together, so that it can batch them."""
    results = []
    for (_, matches), ways in zip(lines, finish_lines(lines, engine, options, check_cancelled)):
        distinct: dict[str, Translation] = {}
        for way in ways:
            distinct.setdefault(way.translation.text, way.translation)
        best, *others = distinct.values()
        results.append(replace(best, near_misses=matches.near_misses, alternatives=others))
    return results


def finish_lines(
    lines: Sequence[Line],
    engine: Engine,
    options: TranslateOptions,
    check_cancelled: Callable[[], None] = _never_cancelled,
) -> Iterator[list[Finished]]:
    """For each line its best translations, up to `nbest`."""
    required = [annotate(line, engine, options) for line in lines]
    segmented = [segment_line(text, own, engine, options) for (text, _), own in zip(lines, required)]
    segments = [part.segment for parts in segmented for part in parts]
    choices = iter(translate_segments(segments, engine, options, check_cancelled))
    language = engine.langs.target
    for (text, _), requirements, parts in zip(lines, required, segmented):
        yield [
            _finish(text, requirements, parts, verdicts, language, language if options.inflect else None)
            for verdicts in best_combinations(islice(choices, len(parts)), options.nbest)
        ]


def _finish(
    line: str,
    requirements: Sequence[Requirement],
    parts: Sequence[Part],
    verdicts: Sequence[Verdict],
    language: str,
    inflect: str | None,
) -> Finished:
    mended = [
        Repaired(verdict.candidate.text, verdict.spans)
        if verdict.passed
        else repair(
            verdict.candidate.text, len(part.segment.text), part.segment.requirements, language, inflect
        )
        for part, verdict in zip(parts, verdicts)
    ]
    required_ends = [max((span[1] for span in one.spans if span), default=0) for one in mended]
    text, starts = join_line(line, [p.span for p in parts], [m.text for m in mended], language, required_ends)
    spans: list[Span | None] = [None] * len(requirements)
    probabilities: dict[int, float | None] = {}
    inserted = {part.indices[index] for part, one in zip(parts, mended) for index in one.inserted}
    removed = [banned for one in mended for banned in one.removed]
    for part, verdict, one, start in zip(parts, verdicts, mended, starts):
        for index, span, written in zip(part.indices, one.spans, verdict.spans):
            spans[index] = span and (start + span[0], start + span[1])
            probabilities[index] = written and _probability(verdict, written)

    # A blank line has no segment to hold its terms, and forbidden text may span two segments.
    if len(parts) != 1 and (not parts or find_forbidden(text, requirements)):
        text, located, more_inserted, more_removed = repair(text, len(line), requirements, language, inflect)
        spans, inserted, removed = list(located), inserted.union(more_inserted), [*removed, *more_removed]

    terms = [
        _term_result(requirement, text, span, index in inserted, probabilities.get(index))
        for index, (requirement, span) in enumerate(zip(requirements, spans))
        if requirement.is_term
    ]
    issues = [Issue("inserted", requirements[index].targets[0]) for index in sorted(inserted)]
    issues += [Issue("removed", banned) for banned in removed]
    log_probs = [log_prob for verdict in verdicts for log_prob in verdict.candidate.log_probs]
    return Finished(
        Translation(line, text, fmean(log_probs or [0]), terms, issues=issues), parts, verdicts, starts
    )


def _probability(verdict: Verdict, span: Span) -> float | None:
    """The geometric mean over the tokens that wrote `span`."""
    candidate = verdict.candidate
    return math.exp(fmean(candidate.log_probs[candidate.tokens_of(span)])) if candidate.token_ends else None


def _term_result(
    term: Requirement, text: str, span: Span | None, was_inserted: bool, probability: float | None
) -> TermResult:
    if not span:
        return TermResult(term.source, term.start, term.end, term.targets[0], "missing")
    status: Status = "repaired" if was_inserted else "placed"
    return TermResult(
        term.source,
        term.start,
        term.end,
        text[slice(*span)],
        status,
        None if was_inserted else probability,
        *span,
    )
