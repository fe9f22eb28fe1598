"""What the uses of a phrase in a corpus show: whether it is a noun, and its dictionary form."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import regex

from termnmt.language.function_words import determiners, function_words
from termnmt.language.lemmas import dictionary_form, inflects, lemma, singular
from termnmt.language.pairs import base_language, uses_spaces
from termnmt.language.words import tokens

_PHRASE = regex.compile(r"[\p{L}\p{M}][\p{L}\p{M}\d]*(?:[ '’·-][\p{L}\p{M}\d]+)*")
_CONTRACTION = re.compile(r"['’](?:t|s|d|m|ll|re|ve)\b")
_CONTEXT = 40  # characters
_NEARLY_ALL = 0.8
_FEWEST_TO_COMPLETE = 10  # uses; fewer may share a neighbour by chance
_LONGEST_SPLIT = 3  # characters, below which a word may lack more than one
_HYPHENATED = regex.compile(r"[^\W\d_]+-$"), regex.compile(r"^-[^\W\d_]+")
_TOUCHING = regex.compile(r"(?![的了在是])\p{Han}$"), regex.compile(r"^(?![的了中地])\p{Han}")
_OBLIQUE_GERMAN = re.compile(r"\b[a-zäöüß]+e[mn] [A-ZÄÖÜ]")  # an adjective that is not in the nominative


@lru_cache(maxsize=1 << 16)
def phrase_key(phrase: str, language: str) -> str | None:
    """What the forms of one phrase share; None for a phrase that cannot be a term."""
    words = phrase.lower().split()
    if not _PHRASE.fullmatch(phrase) or _CONTRACTION.search(phrase):
        return None
    if not phrase.isupper() and not function_words(language).isdisjoint((words[0], words[-1])):
        return None
    if base_language(language) == "en":  # "encoding" and "encode" are two terms
        return " ".join([*words[:-1], words[-1] if phrase.isupper() else singular(words[-1])])
    return " ".join(lemma(word, language).lower() for word in phrase.split())


class Use(NamedTuple):
    """A phrase in a line."""

    before: str  # the text near it
    text: str
    after: str

    @classmethod
    def at(cls, line: str, start: int, end: int) -> "Use":
        return cls(line[max(0, start - _CONTEXT) : start], line[start:end], line[end : end + _CONTEXT])

    def neighbours(self) -> tuple[str, str]:
        """The tokens on either side, in lower case."""
        return "".join(tokens(self.before)[-1:]).lower(), "".join(tokens(self.after)[:1]).lower()


def noun_share(uses: Sequence[Use], language: str) -> float:
    """The share of `uses` that, with a determiner before them, are a whole noun phrase."""
    around = map(Use.neighbours, uses)
    return fmean(a in determiners(language) and not _is_content(b, language) for a, b in around)


def is_fragment(uses: Sequence[Use], language: str) -> bool:
    """Whether it mostly has a hyphen or one and the same word beside it, as "hot air" has "balloon"."""
    usual = (_usual(side) for side in zip(*map(Use.neighbours, uses)))
    return any(word == "-" or (uses_spaces(language) and _is_content(word, language)) for word in usual)


def completed(uses: Sequence[Use], language: str) -> Sequence[Use]:
    """With the rest of a word that was split: 时区 for 区, or U-Bahn for U."""
    if not uses_spaces(language) and len(uses[0].text) > 1 and len(uses) < _FEWEST_TO_COMPLETE:
        return uses
    head, tail = _HYPHENATED if uses_spaces(language) else _TOUCHING
    before, after = (
        _usual(["".join(pattern.findall(text)) for text in texts])
        for pattern, texts in ((head, [use.before for use in uses]), (tail, [use.after for use in uses]))
    )
    uses = [
        Use(use.before.removesuffix(before), before + use.text + after, use.after.removeprefix(after))
        for use in uses
    ]
    return completed(uses, language) if (before or after) and len(uses[0].text) < _LONGEST_SPLIT else uses


def plain_form(uses: Sequence[Use], language: str, is_noun: bool) -> str | None:
    """The dictionary form; None if the corpus has a phrase only in forms from which that cannot be told."""
    spellings = Counter[str]()
    for use in uses:  # the capital that opens a sentence says little about the word
        spellings[use.text] += 100 if use.before else 1
    [(commonest, _)] = spellings.most_common(1)
    if not any(use.before for use in uses) and commonest[1:].islower():
        first = commonest.split()[0].lower()
        is_ordinary = (dictionary_form(first, language) or "").islower()
        commonest = commonest.lower() if is_ordinary else commonest
    *rest, last = commonest.split()
    if not inflects(language) or last.isupper():
        return commonest
    if base_language(language) == "en":
        is_name = last[0].isupper() and not dictionary_form(last.lower(), language)
        is_kept = rest or (is_noun and not last.endswith("ed"))
        base = singular(last.lower()) if is_kept else lemma(last.lower(), language)
        return commonest if is_name else " ".join([*rest, _cased_as(base, last)])
    if not rest:
        return _cased_as(lemma(last, language), last)
    # The words of a phrase agree with each other, so it must be one that the corpus has.
    as_subject = Counter(use.text for use in uses if use.before.strip().lower() in determiners(language))

    def plainness(spelling: str) -> tuple[int, ...]:
        lemmas = sum(lemma(word, language).lower() == word.lower() for word in spelling.split())
        return lemmas, as_subject[spelling], spellings[spelling]

    usable = (s for s in spellings if base_language(language) != "de" or not _OBLIQUE_GERMAN.search(s))
    return max(usable, key=plainness, default=None)


def _usual(texts: Sequence[str]) -> str:
    """The one that nearly all are, or else nothing."""
    [(text, count)] = Counter(texts).most_common(1)
    return text if count >= _NEARLY_ALL * len(texts) else ""


def _is_content(word: str, language: str) -> bool:
    return word[:1].isalpha() and word not in function_words(language)


def _cased_as(base: str, word: str) -> str:
    """`base`, with the capitals of `word` in the letters that the two share."""
    return "".join(
        own if own.lower() == new.lower() else new for new, own in zip(base, word.ljust(len(base)))
    )
