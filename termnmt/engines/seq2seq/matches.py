"""Turns a segment's match from a translation memory into ids, marked up as the segment itself is."""

from collections.abc import Mapping, Sequence

from termnmt.engines.protocol import Segment
from termnmt.language.verbatim import Protection, blanked, find_verbatim
from termnmt.language.words import tidy
from termnmt.models.tokenizers.markup import Mark, source_ids, target_ids
from termnmt.models.tokenizers.vocabulary import SLOTS, Vocabulary
from termnmt.search.beam import MatchIds
from termnmt.terms.locating import locate
from termnmt.terms.requirement import Requirement


def match_ids(segment: Segment, marks: Sequence[Mark], blank: Mark, vocabulary: Vocabulary) -> MatchIds:
    """`marks` are the segment's, and `blank` shows how code is marked.

    What the match shares with the segment gets the same slot. Code that only the match has gets a spare
    slot, which the search never writes.
    """
    source, target = (tidy(text, language) for text, language in zip(segment.matches[0], vocabulary.langs))
    by_span: Mapping[object, Mark] = {(mark.start, mark.end): mark for mark in marks}
    required = [r for r in segment.requirements if r.span]
    own = [by_span.get(r.span) for r in required]
    spelled = [r._replace(targets=(tidy(r.source, vocabulary.langs.source),)) for r in required]
    in_source, in_target = locate(source, spelled), locate(target, required)

    rest = blanked(source, sorted(filter(None, in_source)))
    spare = [slot for slot in SLOTS if all(mark.slot != slot for mark in marks)]
    for (start, end, _), slot in zip(find_verbatim(rest, Protection()), spare):
        code = Requirement(source[start:end], start, end, (source[start:end],), kind="protected")
        in_target += locate(blanked(target, sorted(filter(None, in_target))), [code])
        in_source.append((start, end))
        own.append(blank._replace(slot=slot))

    source_marks, target_marks = [], []
    for mark, source_span, target_span in zip(own, in_source, in_target):
        if mark and source_span and target_span:
            source_marks.append(mark._replace(start=source_span[0], end=source_span[1]))
        if target_span:
            target_marks.append(Mark(*target_span, mark.slot if mark else None))
    return MatchIds(
        tuple(source_ids(source, sorted(source_marks), vocabulary)),
        tuple(target_ids(target, sorted(target_marks), vocabulary)),
    )
