"""Cuts a line into segments, each with its share of the requirements."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine, Segment
from termnmt.language.pairs import Langs
from termnmt.language.sentences import split_line
from termnmt.language.similarity import ngrams
from termnmt.language.tags import Tag
from termnmt.language.verbatim import blanked
from termnmt.language.words import LAYOUT, Span
from termnmt.pipeline.annotate import Annotated
from termnmt.terms.requirement import Requirement
from termnmt.text.parallel import Pair

_LETTER = re.compile(r"[^\W\d_]")
_MOST_HOLDERS = 20  # segments that one n-gram votes for
_LEAST_SHARED_CHARACTERS = 60  # percent, of a segment and a sentence of its match
_MOST_SHARED_BANS = 50  # a line with more is checked for them only once it is joined


class Part(NamedTuple):
    """A segment in its line."""

    segment: Segment
    span: Span
    indices: Sequence[int]  # of its requirements among the line's
    is_fixed: bool = False  # it keeps its place and the white space around it


def segment_line(
    source: Annotated, engine: Engine, options: TranslateOptions, match: Pair | None = None
) -> list[Part]:
    """Into pieces of the size that `engine` translates best, and never inside a requirement.

    With a `match` from a translation memory, which shows how a long sentence goes, the pieces are larger.
    """
    line, requirements = source.cased, source.requirements
    whole, fixed = (
        [r.span for r in requirements if r.span and (r.fixed or not only)] for only in (False, True)
    )
    limits = engine.size_limits(options)
    sentences = _sentence_pairs(match, engine.langs) if match else []
    if match:
        limits = limits[1], limits[1]
        is_one_piece = len(sentences) == 1 and not (fixed or LAYOUT.search(line))
        whole = [(0, len(line))] if is_one_piece and engine.size(line) <= 2 * limits[1] else whole
    if has_words(Segment(line, requirements)):
        spans = split_line(line, engine.langs.source, whole, engine.size, *limits, fixed)
    else:
        spans = fixed = [(len(line) - len(line.lstrip()), len(line.rstrip()))] if line.strip() else []
    if not spans:
        return []
    texts, starts = [line[start:end] for start, end in spans], [start for start, _ in spans]
    shares: list[dict[int, Requirement]] = [{} for _ in spans]
    holders: dict[bytes, list[int]] = {}
    for index, requirement in enumerate(requirements):
        if requirement.start is None or requirement.end is None:  # it goes where the text is most like it
            holders = holders or _holders(texts)
            votes = Counter(n for gram in ngrams(requirement.source.lower()) for n in holders.get(gram, ()))
            shares[max(votes, key=votes.__getitem__, default=0)][index] = requirement
        else:
            home = max(0, bisect_right(starts, requirement.start) - 1)
            start, end = requirement.start - starts[home], requirement.end - starts[home]
            shares[home][index] = requirement._replace(start=start, end=end)
    # A ban holds for the whole line.
    bans = tuple(dict.fromkeys(banned for r in requirements for banned in r.forbidden))
    shared = [Requirement("", None, None, (), bans)] if 0 < len(bans) <= _MOST_SHARED_BANS else []
    fixed_spans = set(fixed)
    matches = [sentences] if len(sentences) == len(texts) == 1 else [_nearest(t, sentences) for t in texts]
    tag_shares = _tag_shares(source.tagged.tags, spans)
    return [
        Part(Segment(text, [*share.values(), *shared], tags, own), span, list(share), span in fixed_spans)
        for text, span, share, tags, own in zip(texts, spans, shares, tag_shares, matches)
    ]


def has_words(segment: Segment) -> bool:
    """Whether it has a term, or any letter outside the text that is carried over."""
    text, requirements = segment.text, segment.requirements
    carried = [r.span for r in requirements if r.span and r.kind != "term"]
    return bool(_LETTER.search(blanked(text, carried))) or any(r.is_term for r in requirements)


def _sentence_pairs(match: Pair, langs: Langs) -> list[Pair]:
    """Its sentences, if both sides have as many; else itself."""
    sources, targets = (
        [text[start:end] for start, end in split_line(text, language, (), len, len(text), len(text))]
        for text, language in zip(match, langs)
    )
    return list(zip(sources, targets)) if len(sources) == len(targets) else [match]


def _nearest(text: str, pairs: Sequence[Pair]) -> Sequence[Pair]:
    """The pair whose source is most like `text`, unless it is not like it at all."""
    if not pairs:
        return ()
    sources = [source for source, _ in pairs]
    best = process.extractOne(text, sources, scorer=fuzz.ratio, score_cutoff=_LEAST_SHARED_CHARACTERS)
    return (pairs[best[2]],) if best else ()


def _tag_shares(tags: Sequence[Tag], spans: Sequence[Span]) -> list[list[Span]]:
    """For each of `spans`, what the tags enclose of it, counted from its start."""
    shares: list[list[Span]] = [[] for _ in spans]
    starts, ends = zip(*spans)
    for tag in tags:
        for place in range(bisect_right(ends, tag.start), bisect_left(starts, tag.end)):
            start, end = spans[place]
            shares[place].append((max(tag.start, start) - start, min(tag.end, end) - start))
    return shares


def _holders(texts: Sequence[str]) -> dict[bytes, list[int]]:
    """For each n-gram, the first of `texts` that hold it."""
    holders = defaultdict(list)
    for place, text in enumerate(texts):
        for gram in ngrams(text.lower()):
            holders[gram].append(place)
    return {gram: places[:_MOST_HOLDERS] for gram, places in holders.items()}
