"""The check that a candidate must pass."""

from termnmt.engines.protocol import Candidate, Segment, Verdict
from termnmt.terms.locating import find_forbidden, locate


def check_candidate(candidate: Candidate, segment: Segment, inflect: str | None) -> Verdict:
    """With `inflect`, a language, an inflected form of a term's target counts too."""
    requirements = segment.requirements
    spans = locate(candidate.text, requirements, inflect, candidate.spans)
    unmet = [
        r
        for r, span in zip(requirements, spans)
        if r.targets and not span and (candidate.is_draft or not r.soft)
    ]
    return Verdict(candidate, spans, unmet, find_forbidden(candidate.text, requirements))
