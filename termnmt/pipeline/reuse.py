"""Takes a line's translation from a translation memory, or chooses the match that is to guide the engine."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Candidate, Engine, Segment
from termnmt.language.pairs import Langs
from termnmt.language.tags import TaggedText
from termnmt.language.verbatim import find_verbatim
from termnmt.memory.store import Match
from termnmt.pipeline.adapt import adapt
from termnmt.pipeline.annotate import Line, annotate
from termnmt.pipeline.check import check_candidate, prose_issues, verdict_issues
from termnmt.pipeline.nested import without_branch_repeats
from termnmt.results import MemoryMatch, TermResult, Translation
from termnmt.terms.locating import locate
from termnmt.terms.protected import untagged

_LONGEST_GUIDE = 5_000  # characters
_TRANSLATABLE = ("code", "symbol", "prefix", "identifier", "path")  # a reviewer may have changed these


class Recalled(NamedTuple):
    """What a memory gives for one line: at most one of `reused` and `guide`."""

    match: MemoryMatch | None = None
    reused: Translation | None = None
    guide: tuple[str, str] | None = None  # the match's source and target, adapted and without tags


def recall(line: Line, matches: Sequence[Match], engine: Engine, options: TranslateOptions) -> Recalled:
    """The first of `matches` that can be reused; or else the best one, as a guide."""
    best = Recalled()
    for match in matches:
        source, target, whole = adapt(match, line[0], engine, options)
        if whole and (reused := _checked(line, whole, engine.langs, options)):
            return Recalled(MemoryMatch(*match, reused=True), reused)
        if not best.match and max(len(source), len(target)) <= _LONGEST_GUIDE:
            best = Recalled(MemoryMatch(*match, reused=False), guide=(source, target))
    return best


def _checked(line: Line, text: str, langs: Langs, options: TranslateOptions) -> Translation | None:
    """`text` as the line's translation, unless it fails the check of terms, numbers, fields or tags."""
    source = annotate(line, langs, options, None)
    indent, length = len(source.line) - len(source.line.lstrip()), len(source.line.rstrip())
    text = source.line[:indent] + text + source.line[length:]
    tagged = untagged(text, options.protection)
    segment = Segment(source.tagged.text, without_branch_repeats(source))
    verdict = check_candidate(Candidate(tagged.text), segment, langs, options)
    if not verdict._replace(
        unmet=[r for r in verdict.unmet if r.category not in _TRANSLATABLE]
    ).passed or _markup(source.tagged, options) != _markup(tagged, options):
        return None
    terms = []
    spans = locate(tagged.text, source.requirements, langs.target if options.inflect else None)
    for term, span in zip(source.requirements, spans):
        if term.is_term:
            start, end = source.tagged.to_line(term.span) if term.span else (None, None)
            if span:
                target, place = tagged.text[slice(*span)], tagged.to_line(span)
                terms.append(TermResult(term.source, start, end, target, "placed", None, *place))
            else:
                terms.append(TermResult(term.source, start, end, term.targets[0], "missing"))
    prose = prose_issues(segment.text, tagged.text, segment.requirements, verdict.spans, langs)
    return Translation(source.line, text, 0.0, terms, issues=[*verdict_issues(verdict), *prose])


def _markup(tagged: TaggedText, options: TranslateOptions) -> tuple[Counter[str], set[str]]:
    """Its tags, and its format fields, of which an ICU plural may have more or fewer in another language."""
    found = [(kind, tagged.text[a:b]) for a, b, kind in find_verbatim(tagged.text, options.protection)]
    tags = [tag.opening + tag.closing for tag in tagged.tags] + [
        text for kind, text in found if kind == "tag"
    ]
    return Counter(tags), {text for kind, text in found if kind == "field"}
