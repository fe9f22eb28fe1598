"""Makes a line's translation from its segments' candidates: repair, join, place the tags, report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Alignment, Verdict
from termnmt.language.pairs import Langs
from termnmt.language.words import Span
from termnmt.pipeline.annotate import Annotated
from termnmt.pipeline.check import prose_issues
from termnmt.pipeline.join import Piece, join_line
from termnmt.pipeline.repair import Repaired, repair
from termnmt.pipeline.segment import Part
from termnmt.pipeline.tags import AlignedPart, place_tags
from termnmt.results import Issue, TermResult, Translation
from termnmt.terms.locating import find_forbidden
from termnmt.terms.requirement import Requirement


@dataclass(slots=True)
class Chosen:
    verdict: Verdict
    alignment: Alignment | None = None


class Finished(NamedTuple):
    """A translation, and what it was made of."""

    translation: Translation
    parts: Sequence[Part]
    verdicts: Sequence[Verdict]
    starts: Sequence[int]  # of each candidate in the translation without its tags
    nested_starts: Sequence[int]  # of each nested line in the translation


def finish(
    source: Annotated,
    parts: Sequence[Part],
    chosen: Sequence[Chosen],
    langs: Langs,
    options: TranslateOptions,
) -> Finished:
    plain, requirements, verdicts = source.tagged.text, source.requirements, [one.verdict for one in chosen]
    inflect = langs.target if options.inflect else None
    mended = [_mended(part, verdict, langs.target, inflect) for part, verdict in zip(parts, verdicts)]
    mended = [  # text that an engine copied gets its capitals back
        one._replace(text=plain[slice(*part.span)]) if one.text == part.segment.text else one
        for part, one in zip(parts, mended)
    ]
    pieces = [
        Piece(part.span, one.text, max((span[1] for span in one.spans if span), default=0), part.is_fixed)
        for part, one in zip(parts, mended)
    ]
    text, starts = join_line(plain, pieces, langs.target)
    spans: list[Span | None] = [None] * len(requirements)
    probabilities: dict[int, float | None] = {}
    for part, verdict, one, start in zip(parts, verdicts, mended, starts):
        for index, span, written in zip(part.indices, one.spans, verdict.spans):
            spans[index] = span and (start + span[0], start + span[1])
            probabilities[index] = written and _probability(verdict, written)
    inserted = {part.indices[index] for part, one in zip(parts, mended) for index in one.inserted}
    removed = [unwanted for one in mended for unwanted in one.removed]
    ends = [len(text[:after].rstrip()) for after in [*starts[1:], len(text)]] if source.tagged.tags else []
    aligned = [
        AlignedPart(
            part.span,
            (start, max(start, end)),
            one.alignment if one.verdict.passed else None,
            _anchors(part.indices, requirements, spans),
        )
        for part, one, start, end in zip(parts, chosen, starts, ends)
    ]

    # A blank line has no segment to hold its terms, and forbidden text may span two segments.
    if len(parts) != 1 and (not parts or find_forbidden(text, requirements)):
        text, located, more_inserted, more_removed = repair(
            text, len(plain), requirements, langs.target, inflect
        )
        spans, inserted, removed = list(located), inserted.union(more_inserted), [*removed, *more_removed]
        aligned = [
            AlignedPart(
                (0, len(plain)), (0, len(text)), None, _anchors(range(len(spans)), requirements, spans)
            )
        ]

    issues = [Issue("inserted", requirements[index].targets[0]) for index in sorted(inserted)]
    issues += [Issue("removed", unwanted) for unwanted in removed]
    issues += prose_issues(plain, text, requirements, spans, langs)
    if all(issue.kind != "untranslated" for issue in issues):
        issues += [Issue("untranslated", v.candidate.text) for v in verdicts if v.candidate.is_source]
    written_as = [span and text[slice(*span)] for span in spans]
    if source.tagged.tags:
        tagged = place_tags(plain, text, source.tagged.tags, aligned, langs)
        text, spans = tagged.text, [span and tagged.moved(span) for span in spans]
    terms = [
        _term_result(
            source, requirement, written_as[index], spans[index], index in inserted, probabilities.get(index)
        )
        for index, requirement in enumerate(requirements)
        if requirement.is_term
    ]
    score = fmean([log_prob for verdict in verdicts for log_prob in verdict.candidate.log_probs] or [0])
    nested = [span[0] for r, span in zip(requirements, spans) if span and r.category == "nested"]
    return Finished(
        Translation(source.line, text, score, terms, issues=issues), parts, verdicts, starts, nested
    )


def _mended(part: Part, verdict: Verdict, language: str, inflect: str | None) -> Repaired:
    text, (source, requirements, *_) = verdict.candidate.text, part.segment
    if verdict.passed:
        return Repaired(text, verdict.spans)
    return repair(text, len(source), requirements, language, inflect, verdict.added)


def _anchors(
    indices: Sequence[int], requirements: Sequence[Requirement], spans: Sequence[Span | None]
) -> list[tuple[Span, Span]]:
    return [(own, span) for n in indices if (own := requirements[n].span) and (span := spans[n])]


def _probability(verdict: Verdict, span: Span) -> float | None:
    """The geometric mean over the tokens that wrote `span`."""
    candidate = verdict.candidate
    return math.exp(fmean(candidate.log_probs[candidate.tokens_of(span)])) if candidate.token_ends else None


def _term_result(
    source: Annotated,
    term: Requirement,
    target: str | None,
    span: Span | None,
    was_inserted: bool,
    probability: float | None,
) -> TermResult:
    start, end = source.tagged.to_line(term.span) if term.span else (None, None)
    if not (target and span):
        return TermResult(term.source, start, end, term.targets[0], "missing")
    if was_inserted:
        return TermResult(term.source, start, end, target, "repaired", None, *span)
    return TermResult(term.source, start, end, target, "placed", probability, *span)
