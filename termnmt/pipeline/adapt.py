"""Gives a match from a translation memory the numbers, code and tags of the line that it was found for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine
from termnmt.language.numbers import locale_of
from termnmt.language.pairs import Langs
from termnmt.language.tags import Tag, TaggedText
from termnmt.language.verbatim import blanked
from termnmt.language.words import LAYOUT, TOKEN, Span
from termnmt.memory.store import Match
from termnmt.pipeline.annotate import Annotated, annotate
from termnmt.terms.glossary import match_lines
from termnmt.terms.locating import locate, occurrences
from termnmt.terms.protected import untagged
from termnmt.terms.requirement import Requirement

_Edit = tuple[Span, str]


class Adapted(NamedTuple):
    source: str  # without paired tags
    target: str  # the same
    whole: str | None  # the target with the line's tags, if nothing else sets the two sources apart


class _Word(NamedTuple):
    """A word or mark; or, with its `requirement`, a number, a name or a piece of code."""

    span: Span
    text: str
    requirement: Requirement | None = None


def adapt(match: Match, line: str, engine: Engine, options: TranslateOptions) -> Adapted:
    target = untagged(match.target, options.protection)
    if match.source == line.strip():
        return Adapted(untagged(match.source, options.protection).text, target.text, match.target)
    langs, texts = engine.langs, [match.source, line.strip()]
    old, new = (
        annotate(one, langs, options, engine)
        for one in zip(texts, match_lines(texts, None, langs, None, options.protection))
    )
    old_words, new_words = _words(old), _words(new)
    places = dict(zip((r.span for r in old.requirements), locate(target.text, old.requirements)))
    source_edits: list[_Edit] = []
    target_edits: list[_Edit] = []
    pairs = list(_counterparts(old_words, new_words))
    is_sure = len(old_words) == len(new_words) == len(pairs)
    successors = defaultdict(list)
    for before, after in pairs:
        successors[before.text].append(after.text)
    for before, after in pairs:
        if before.text == after.text:
            continue
        written = list(occurrences(target.text, before.text))
        place = places.get(before.span) if before.requirement else written[0] if written else None
        if not (after.requirement and place):
            is_sure = False
            continue
        is_only = len(set(successors[before.text])) == 1
        is_repeated = is_only and len(written) > len(successors[before.text])  # more often than in the source
        everywhere = is_repeated and after.requirement.kind != "number"
        source_edits.append((before.span, after.text))
        target_edits += [
            (span, after.requirement.targets[0]) for span in (written if everywhere else [place])
        ]
        is_sure &= is_only and is_repeated == everywhere
        is_sure &= _may_replace(before.requirement, after.requirement, target.text[slice(*place)], langs)
    whole = None
    if is_sure and LAYOUT.findall(old.line) == LAYOUT.findall(new.line):
        tag_edits = _tag_edits(match.target, target, _tag_ranges(old, old_words), _tag_ranges(new, new_words))
        edits = sorted({*((target.to_line(span), text) for span, text in target_edits), *tag_edits})
        if all(first[1] <= second[0] for (first, _), (second, _) in pairwise(edits)):
            whole = _edited(match.target, edits)
    return Adapted(_edited(old.tagged.text, source_edits), _edited(target.text, target_edits), whole)


def _words(source: Annotated) -> list[_Word]:
    required = [_Word(r.span, r.source, r) for r in source.requirements if r.span]
    rest = blanked(source.tagged.text, [word.span for word in required]).replace("\0", " ")
    words = [_Word(found.span(), found[0]) for found in TOKEN.finditer(rest)]
    return sorted(required + words, key=lambda word: word.span)


def _counterparts(old: Sequence[_Word], new: Sequence[_Word]) -> Iterator[tuple[_Word, _Word]]:
    """The words that stand in each other's place."""
    masked = [
        [w.requirement.kind.upper() + " " if w.requirement else w.text for w in ws] for ws in (old, new)
    ]
    if masked[0] == masked[1]:
        yield from zip(old, new)
        return
    kept = {word.text for word in new}
    for run in Levenshtein.opcodes(*masked):
        if run.tag in ("equal", "replace"):
            pairs = zip(old[run.src_start : run.src_end], new[run.dest_start : run.dest_end])
            yield from (
                (a, b) for a, b in pairs if a.text == b.text or a.text not in kept
            )  # else it has moved


def _may_replace(old: Requirement | None, new: Requirement, written: str, langs: Langs) -> bool:
    """Whether the words around `written`, the translation of `old`, will suit `new` as well."""
    if not old or old.kind != new.kind or old.fixed != new.fixed or written not in old.targets:
        return False
    if old.kind != "number":
        return {old.category, new.category}.isdisjoint(("name", "symbol", "message"))
    # If the source language would show a change of plural form and does not, no word agrees with the number.
    values = [int(r.source) if r.source.isdecimal() and len(r.source) < 20 else 2.5 for r in (old, new)]
    source_forms, target_forms = ({*map(locale_of(language).plural_form, values)} for language in langs)
    return len(target_forms) == 1 or len(source_forms) == 2


def _tag_ranges(source: Annotated, words: Sequence[_Word]) -> list[tuple[tuple[int, int], Tag]]:
    """Each tag, after the range of words that it encloses."""
    return [
        ((sum(w.span[1] <= tag.start for w in words), sum(w.span[0] < tag.end for w in words)), tag)
        for tag in source.tagged.tags
    ]


def _tag_edits(
    target: str,
    tagged: TaggedText,
    old: Sequence[tuple[tuple[int, int], Tag]],
    new: Sequence[tuple[tuple[int, int], Tag]],
) -> Iterator[_Edit]:
    """A tag becomes the line's tag around the same words, or is dropped if the line has none there.

    Tags that look alike but get different successors cannot be told apart in the target, and stay.
    """
    unused = defaultdict(list)
    for words, tag in reversed(new):
        unused[words].append((tag.opening, tag.closing))
    successors = defaultdict(set)
    for words, tag in old:
        successors[tag.opening, tag.closing].add(unused[words].pop() if unused[words] else ("", ""))
    for tag in tagged.tags:
        found = successors[tag.opening, tag.closing]
        if len(found) == 1 and found != {(tag.opening, tag.closing)}:
            [(opening, closing)], (start, end) = found, tagged.to_line(tag[:2])
            start, end = target.rfind(tag.opening, 0, start), target.find(tag.closing, end)
            yield (start, start + len(tag.opening)), opening
            yield (end, end + len(tag.closing)), closing


def _edited(text: str, edits: Sequence[_Edit]) -> str:
    """Of edits that overlap, the first is made."""
    parts, position = [], 0
    for (start, end), new in sorted(edits):
        if start >= position:
            parts += [text[position:start], new]
            position = end
    return "".join(parts) + text[position:]
