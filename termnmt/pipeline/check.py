"""The checks of a translation: what a candidate must pass, and what is reported about a finished line."""

import re
from collections.abc import Iterator, Sequence

import regex

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Candidate, Segment, Verdict
from termnmt.language.numbers import notation
from termnmt.language.pairs import Langs, base_language, uses_spaces
from termnmt.language.scripts import foreign_letter
from termnmt.language.values import added_numbers
from termnmt.language.verbatim import TAG, blanked
from termnmt.language.words import Span
from termnmt.results import Issue
from termnmt.terms.locating import find_forbidden, locate
from termnmt.terms.requirement import Requirement

_DIGIT = re.compile(r"\d")
_TAG = re.compile(TAG)
_WORD = re.compile(r"[^\W\d_]+")
_DOUBLED_WORD = re.compile(r"(?<![\w'’-])([^\W\d_]{2,40}) \1(?![\w'’-])", re.IGNORECASE)
_DOUBLED_HAN = re.compile(r"([\u3400-\u9fff]{2,8})\1|(?<![目标])的的(?!确)|了了(?!解)")
_MAY_DOUBLE = {"en": "had that", "de": "die der das den sie", "fr": "nous vous", "nl": "die dat je"}
_WIDE = regex.compile(r"[\p{Han}\p{Hangul}]")
_WIDE_WEIGHT = 3  # a Chinese character says about as much as three letters
_SHORTEST_JUDGED, _LENGTH_RANGE = 25, (0.4, 1.9)  # letters; the translation's over the source's
_FEWEST_UNTRANSLATED = 3  # words


def check_candidate(
    candidate: Candidate, segment: Segment, langs: Langs, options: TranslateOptions
) -> Verdict:
    """Whether it holds each requirement, nothing that is forbidden, and no number that the source lacks."""
    text, requirements = candidate.text, segment.requirements
    spans = locate(text, requirements, langs.target if options.inflect else None, candidate.spans)
    unmet = [
        r
        for r, span in zip(requirements, spans)
        if r.targets and not span and (candidate.is_draft or not r.soft)
    ]
    has_numbers = "number" not in options.unprotect and _DIGIT.search(text)
    added = _added_numbers(text, segment, spans, langs) if has_numbers else []
    return Verdict(candidate, spans, unmet, find_forbidden(text, requirements), added)


def _added_numbers(text: str, segment: Segment, spans: Sequence[Span | None], langs: Langs) -> list[Span]:
    """What stands exactly as it was required is accounted for, unless a scale word after it changes it."""
    exact, others = [], []
    for r, span in zip(segment.requirements, spans):
        if (
            span
            and text[slice(*span)] in r.targets
            and not (r.quantity and notation(langs.target).has_scale(text, span[1]))
        ):
            exact.append((r.span, span))
        else:
            others.append(r)
    return added_numbers(
        _TAG.sub(lambda tag: "\0" * len(tag[0]), blanked(text, sorted(span for _, span in exact))),
        blanked(segment.text, sorted(span for span, _ in exact if span)),
        [target for r in others for target in r.targets],
        [r.quantity for r in others if r.quantity],
        langs,
    )


def verdict_issues(verdict: Verdict) -> Iterator[Issue]:
    text = verdict.candidate.text
    for requirement in verdict.unmet:
        kind = {"term": "term", "number": "number"}.get(requirement.kind)
        kind = kind or {"tag": "tag", "symbol": "symbol"}.get(requirement.category, "code")
        yield Issue(f"missing_{kind}", requirement.targets[0] if requirement.is_term else requirement.source)
    yield from (Issue("forbidden_term", text[start:end]) for start, end in verdict.forbidden)
    yield from (Issue("added_number", text[start:end]) for start, end in verdict.added)


def prose_issues(
    source: str, text: str, requirements: Sequence[Requirement], spans: Sequence[Span | None], langs: Langs
) -> Iterator[Issue]:
    """Doubled words, and a line that is untranslated or far too short or long. `spans` lie in `text`."""
    carried = [(r.span, span) for r, span in zip(requirements, spans) if r.span and r.kind != "term"]
    source_prose = blanked(source, sorted(span for span, _ in carried))
    prose = blanked(text, sorted(span for _, span in carried if span))
    yield from (Issue("doubled_word", found) for found in doubled_words(prose, source_prose, langs))
    source_words, words = _WORD.findall(source_prose), _WORD.findall(prose)
    size, source_size = _size(words), _size(source_words)
    if not source_words and any(r.category == "symbol" for r in requirements) and text == source:
        source_words = words = _WORD.findall(blanked(source, sorted(_spans_but_symbols(requirements))))
    if _is_untranslated(source_words, words, langs):
        yield Issue("untranslated", text)
    elif source_size and not text.strip():
        yield Issue("too_short", text)
    elif max(size, source_size) >= _SHORTEST_JUDGED:
        if size < _LENGTH_RANGE[0] * source_size:
            yield Issue("too_short", text)
        elif size > _LENGTH_RANGE[1] * source_size + _SHORTEST_JUDGED / 2:
            yield Issue("too_long", text)


def _spans_but_symbols(requirements: Sequence[Requirement]) -> Iterator[Span]:
    """A line whose every word the model cannot read is carried whole, and so is not translated."""
    return (r.span for r in requirements if r.span and r.category != "symbol")


def doubled_words(text: str, source: str, langs: Langs) -> list[str]:
    """Unless the source repeats a word too, as "researchers research" does."""
    found = list((_DOUBLED_WORD if uses_spaces(langs.target) else _DOUBLED_HAN).finditer(text))
    if not found:
        return []
    stems = [word[:5] for word in _WORD.findall(source.lower())]
    repeats = sum(
        stem in stems[place + 1 : place + 2 + (len(stem) > 3) * 2] for place, stem in enumerate(stems)
    )
    allowed = _MAY_DOUBLE.get(base_language(langs.target), "").split()
    doubled = [one[0] for one in found if (one[1] or "").lower() not in allowed]
    return doubled if len(doubled) > repeats + len(_DOUBLED_HAN.findall(source)) else []


def _size(words: list[str]) -> int:
    letters = "".join(words)
    return (
        len(letters) if letters.isascii() else len(letters) + (_WIDE_WEIGHT - 1) * len(_WIDE.findall(letters))
    )


def _is_untranslated(source_words: list[str], words: list[str], langs: Langs) -> bool:
    """A line of names may rightly stay as it is, so it takes several words that have no capital."""
    if words != source_words:
        return False
    is_foreign = bool(words) and bool(foreign_letter(langs.target).match(words[0]))
    ordinary = sum(not word[0].isupper() and 1 + len(word) // 4 * (not word.islower()) for word in words)
    return ordinary >= _FEWEST_UNTRANSLATED - is_foreign
