"""What a line requires whatever the glossary: code and other verbatim text, numbers, symbols and names."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

from termnmt.language.casing import unknown_names
from termnmt.language.codes import uses_latin
from termnmt.language.numbers import locale_of
from termnmt.language.pairs import Langs
from termnmt.language.quantities import quantities_for
from termnmt.language.scripts import foreign_spans
from termnmt.language.tags import BLOCK_ELEMENT, TaggedText
from termnmt.language.values import Quantity
from termnmt.language.verbatim import TAG, Protection, Verbatim, blanked, custom_spans, find_verbatim
from termnmt.language.words import Span
from termnmt.terms.requirement import Requirement

DEFAULT = Protection()

_DIGIT = re.compile(r"\d")
_TAG = re.compile(TAG)
_LINE_PREFIX = re.compile(r"\s*((?:> ?)*(?:#{1,6}|[-*+>]|\d{1,3}[.)])(?: \[[ x]\])?)(?= +[^\s\d])")
_SENTENCE_ENDS = tuple(".!?:。！？：")

_Finder = Callable[[str, int, int], Iterable[tuple[int, int, str, Quantity | None]]]


def untagged(line: str, protection: Protection = DEFAULT, kept: Sequence[Span] = ()) -> TaggedText:
    """`line` with its paired tags taken out, but for those in `kept` or in what the user protects."""
    if "tag" in protection.off:
        return TaggedText(line, [(0, len(line))])
    if protection.patterns:
        kept = sorted([*kept, *(found[:2] for found in custom_spans(blanked(line, kept), protection))])
    return TaggedText(line, kept)


def unbreakable(line: str, langs: Langs, protection: Protection = DEFAULT) -> list[Requirement]:
    """Spans in which no glossary term is sought: verbatim text and scaled numbers."""
    spans = find_verbatim(line, protection)
    prefix = None if "tag" in protection.off else _LINE_PREFIX.match(line)
    is_ordinal = prefix and prefix[1].endswith(".") and _has_ordinal_dots(langs.source)
    if prefix and not is_ordinal and not (spans and spans[0].start < prefix.end()):
        spans.insert(0, Verbatim(*prefix.span(1), "prefix"))
    found = [_verbatim(line, span) for span in spans]
    if "number" not in protection.off and _DIGIT.search(line):
        found += [_number(line, *number) for number in quantities_for(langs).scaled(blanked(line, spans))]
    return found


def with_numbers(
    line: str, requirements: Sequence[Requirement], langs: Langs, off: Collection[str] = ()
) -> list[Requirement]:
    """`requirements` and the dates and numbers between them, in source order. `off` are kinds to skip."""
    quantities, has_digits = quantities_for(langs), bool(_DIGIT.search(line))
    finders: list[tuple[_Finder, bool]] = [
        (quantities.dates, has_digits and "date" not in off),
        (quantities.spelled, "number" not in off),
        (quantities.plain, has_digits and "number" not in off),
    ]
    found = _in_order(list(requirements), line)
    # Only now may 200万 take in the 美元 after it, which could have been a term.
    for place, r in enumerate(found):
        if r.quantity and r.span:
            limit = found[place + 1].start if found[place + 1 : place + 2] else None
            named = quantities.with_name(line, *r.span, limit or len(line))
            found[place] = _number(line, *named) if named else r
    for find in (find for find, applies in finders if applies):
        for start, end in _gaps(found, len(line)):
            found += _apart(_number(line, *number) for number in find(line, start, end))
    return _in_order(found, line)


def with_foreign_text(
    line: str, requirements: Sequence[Requirement], language: str, lacking: Collection[str]
) -> list[Requirement]:
    """`requirements`, and between them symbols, other scripts and words with a character of `lacking`."""
    if line.isascii() and not lacking and uses_latin(language):
        return list(requirements)
    # A model cannot write in its own way what it cannot read.
    found = [
        r._replace(quantity=None) if r.quantity and set(r.source) & set(lacking) else r for r in requirements
    ]
    spans = foreign_spans(blanked(line, _spans(found)), language, lacking)
    return _in_order([*found, *(_verbatim(line, Verbatim(*span, "symbol")) for span in spans)], line)


def with_names(
    line: str, cased: str, requirements: Sequence[Requirement], language: str, knows: Callable[[str], bool]
) -> list[Requirement]:
    """`requirements`, and between them the names that `knows` denies. `cased` is `line` in ordinary case."""
    spans = unknown_names(blanked(cased, _spans(requirements)), language, knows)
    return _in_order([*requirements, *(_verbatim(line, Verbatim(*span, "name")) for span in spans)], line)


def _verbatim(line: str, span: Verbatim) -> Requirement:
    start, end, category = span
    text = line[start:end]
    return Requirement(
        text, start, end, (text,), kind="protected", category=category, fixed=_is_fixed(line, span)
    )


def _number(line: str, start: int, end: int, target: str, quantity: Quantity | None) -> Requirement:
    return Requirement(line[start:end], start, end, (target,), kind="number", quantity=quantity)


def _is_fixed(line: str, span: Verbatim) -> bool:
    """Whether it lays the text out, and does not stand for a word."""
    start, end, category = span
    text, before, after = line[start:end], line[max(0, start - 8) : start], line[end : end + 8]
    if category in ("message", "prefix") or (category == "escape" and text[:2] in (r"\n", r"\r", r"\t")):
        return True
    follows_sentence = before.rstrip().endswith(_SENTENCE_ENDS)
    if category == "symbol":
        is_at_edge = follows_sentence or not before.strip() or not after.strip()
        return is_at_edge and not any(map(str.isalnum, text))
    if category != "tag":
        return False
    if not (tag := _TAG.match(text)) or tag["closes"] or BLOCK_ELEMENT.fullmatch(tag["name"]):
        return True
    if not tag["void"] and tag.end() == len(text):  # it opens, and is closed on a later line or never
        return after[:1].isalnum() or after[:1] == "<"
    is_first, is_last = not before and after[:1].isalnum(), not after and before[-1:].isalnum()
    return is_first or is_last or (before.endswith(_SENTENCE_ENDS) and not after[:1].islower())


@cache
def _has_ordinal_dots(language: str) -> bool:
    return "d. " in locale_of(language).date_formats["long"].pattern


def _spans(requirements: Iterable[Requirement]) -> list[Span]:
    return sorted(filter(None, (r.span for r in requirements)))


def _gaps(requirements: Sequence[Requirement], length: int) -> Iterator[Span]:
    start = 0
    for end, next_start in [*_spans(requirements), (length, 0)]:
        if start < end:
            yield start, end
        start = next_start


def _apart(requirements: Iterable[Requirement]) -> list[Requirement]:
    """Of those that overlap, the first."""
    kept, taken = [], set[int]()
    for requirement in requirements:
        if taken.isdisjoint(places := range(*requirement.span or (0, 0))):
            kept.append(requirement)
            taken.update(places)
    return kept


def _in_order(requirements: list[Requirement], line: str) -> list[Requirement]:
    return sorted(requirements, key=lambda r: len(line) if r.start is None else r.start)
