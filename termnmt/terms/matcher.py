"""Finds glossary terms in a line: whole words, longest first, with offsets into the untouched line.

Each token is folded to its root, and each root that the glossary uses has a code of three characters. The
Aho-Corasick automaton runs over these codes, so it reports whole words only, and it stays small. Each hit is
then checked for case, spacing and inflection.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache, cached_property, lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

import ahocorasick

from termnmt.errors import TermnmtError
from termnmt.language.boundaries import ChineseBoundaries, JapaneseBoundaries
from termnmt.language.lemmas import is_english_name, is_plural, lemma, plural_stem
from termnmt.language.numbers import indivisible
from termnmt.language.pairs import Langs, base_language, uses_spaces
from termnmt.language.verbatim import Protection
from termnmt.language.words import LAYOUT, TOKEN, is_touching_char, is_word_char, tokens
from termnmt.terms.entry import Entry
from termnmt.terms.protected import DEFAULT, unbreakable, untagged
from termnmt.terms.requirement import Requirement
from termnmt.text import limits

_LOOKALIKES = str.maketrans(
    dict.fromkeys("‘’‚ʼ′", "'") | dict.fromkeys("“”„«»", '"') | dict.fromkeys("‐‑‒–−", "-") | {"\xad": ""}
)
_CONTRACTION = re.compile(r"(?<=\w['’])(?:s|d|m|ll|re|ve)\b", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_UNSPACED_PAIR = re.compile("[\u3005\u3041-\u30ff\u3400-\u9fff\uff66-\uff9f]{2}")  # Han or kana
_HYPHENS = "-‐‑－"
_HYPHEN = re.compile(rf"[{_HYPHENS}](?<=[^\W\d_].)(?=[^\W\d_])")
_HYPHENATED = re.compile(rf"(?<!\w)[^\W\d_]++(?:[{_HYPHENS}][^\W\d_]++)+")
# With one of these, or after a single letter, a word has a meaning of its own: add-on, e-mail.
_PARTICLES = {"en": "on in off up out down over back through by away"}
_UNKNOWN = "???"  # the code of a root that no entry has

# How well an entry fits the text, best first.
_IDENTICAL, _SAME_CASE, _OTHER_CASE, _INFLECTED, _INFLECTED_OTHER_CASE, _WRONG_CASE, _NO_FIT = range(7)


class Matches(NamedTuple):
    requirements: list[Requirement]  # terms and unbreakable text, in source order
    near_misses: int = 0  # places that only case kept from matching


def _plain(token: str) -> str:
    """Without differences of width, composition or typography."""
    return token if token.isascii() else unicodedata.normalize("NFKC", token).translate(_LOOKALIKES)


class Matcher:
    """Finds `entries` in lines of the source language of `langs`.

    With `ignore_case`, names and acronyms match lower-case text too. With `lemmas`, inflected forms match: in
    English only plurals, unless `any_inflection` is set. With `segment_words`, a Chinese or Japanese term
    does not match inside a longer word.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        langs: Langs,
        *,
        ignore_case: bool = False,
        lemmas: bool = True,
        any_inflection: bool = False,
        segment_words: bool = True,
    ) -> None:
        self._entries, self._langs, self._ignore_case = entries, langs, ignore_case
        self._lemmas = lemmas
        self._plurals_only = base_language(langs.source) == "en" and not any_inflection
        self._segment_words = segment_words
        self._particles = _PARTICLES.get(base_language(langs.source), "").split()
        self._codes: dict[str, str] = {}  # by root
        self._code = lru_cache(maxsize=1 << 17)(lambda token: self._codes.get(self._root(token), _UNKNOWN))
        self._best = lru_cache(maxsize=1 << 17)(self._find_best)
        self._automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        self._same_key: dict[int, dict[str, Entry]] = {}  # by source; only for keys that entries share
        self._sizes: list[int] = []  # each entry's tokens
        code = cache(self._add_code)
        for index, entry in enumerate(entries):
            key = "".join(map(code, tokens(_unhyphenated(entry.source))))
            self._sizes.append(len(key) // 3)
            first = self._automaton.get(key, index)
            if first == index:
                self._automaton.add_word(key, index)
            else:
                self._same_key.setdefault(first, {entries[first].source: entries[first]})[entry.source] = (
                    entry
                )
        self._automaton.make_automaton()

    def match(self, line: str, protection: Protection = DEFAULT) -> Matches:
        """A term may span an inline tag. None is sought inside what `protection` protects."""
        limits.check_line(line)
        tagged = untagged(line, protection)
        matches = self._match_plain(tagged.text, protection)
        if tagged.text == line:
            return matches
        spans = (tagged.to_line((r.start or 0, r.end or 0)) for r in matches.requirements)
        moved = [r._replace(start=start, end=end) for r, (start, end) in zip(matches.requirements, spans)]
        return matches._replace(requirements=moved)

    def _match_plain(self, line: str, protection: Protection) -> Matches:
        blocks = unbreakable(line, self._langs, protection)
        hits = self._hits(line) if self._codes else []
        if not hits:
            return Matches(sorted(blocks, key=_start))
        inside = self._inside_units(line, blocks)
        shouting = line.isupper() and " " in line
        found, near_misses = [], 0
        taken, missed = bytearray(len(line)), bytearray(len(line))
        for _, start, end, first in hits:
            if taken.find(1, start, end) >= 0 or start in inside or end in inside:
                continue
            text = line[start:end]
            fit, entry, targets = self._best(first, text, shouting)
            if fit == _NO_FIT or (start and line[start - 1] != " " and _starts_mid_word(line, start)):
                continue
            if fit == _WRONG_CASE:
                if missed.find(1, start, end) < 0:
                    missed[start:end] = b"\1" * (end - start)
                    near_misses += 1
                continue
            found.append(
                Requirement(text, start, end, targets, entry.forbidden, "term", entry.soft, entry.source)
            )
            if targets:  # an entry that only forbids leaves room for the terms inside it
                taken[start:end] = b"\1" * (end - start)
        limits.check_terms(len(found))
        found += [block for block in blocks if not taken[block.start or 0]]
        return Matches(sorted(found, key=_start), near_misses)

    def _hits(self, line: str) -> list[tuple[int, int, int, int]]:
        """(minus the length, start, end, first entry with that key), longest first and then leftmost."""
        words = tokens(_unhyphenated(line))
        keys = list(
            islice(self._automaton.iter("".join(map(self._code, words))), limits.CANDIDATES_A_LINE + 1)
        )
        if len(keys) > limits.CANDIDATES_A_LINE:
            raise TermnmtError(
                f"has more than {limits.CANDIDATES_A_LINE:,} overlapping terms; break it into several lines"
            )
        if not keys:
            return []
        ends, end = [], 0
        for word in words[: keys[-1][0] // 3 + 1]:
            ends.append(end := line.find(word, end) + len(word))
        hits = []
        for key_end, index in keys:
            last = key_end // 3
            first = last + 1 - self._sizes[index]
            start = ends[first] - len(words[first])
            hits.append((start - ends[last], start, ends[last], index))
        return sorted(hits)

    def _inside_units(self, line: str, blocks: list[Requirement]) -> set[int]:
        """Where no term starts or ends: inside protected text, a number, a code or a word."""
        spans = [block.span for block in blocks if block.span]
        if _DIGIT.search(line):
            spans += indivisible(line)
        if _HYPHEN.search(line):
            spans += (
                m.span() for m in _HYPHENATED.finditer(line) if _is_fixed_compound(m[0], self._particles)
            )
        inside = {place for start, end in spans for place in range(start + 1, end)}
        if self._segment_words and not line.isascii() and _UNSPACED_PAIR.search(line) and self._boundaries:
            inside.update(self._boundaries.inside_words(line))
        return inside

    @cached_property
    def _boundaries(self) -> ChineseBoundaries | JapaneseBoundaries | None:
        """None if no entry needs them. That is judged by script, since the languages may be a guess."""
        terms = [
            e.source for e in self._entries if not e.source.isascii() and any(map(is_touching_char, e.source))
        ]
        if not terms:
            return None
        return (JapaneseBoundaries if base_language(self._langs.source) == "ja" else ChineseBoundaries)(terms)

    def _add_code(self, token: str) -> str:
        # Each of a code's three characters comes from a range of its own, so a hit cannot start mid-code.
        # The ranges are narrow because the automaton searches a node's children one by one.
        number = len(self._codes)
        code = f"{128 + number % 64:c}{192 + number // 64 % 64:c}{256 + number // 4096:c}"
        return self._codes.setdefault(self._root(token), code)

    def _root(self, token: str) -> str:
        """The same for a word and its inflections."""
        root = _plain(token).lower()
        if self._lemmas and self._plurals_only:
            return plural_stem(root.casefold())
        for _ in range(3 * self._lemmas):  # a lemma may itself be inflected: meetings, meeting, meet
            root = lemma(root, self._langs.source).lower()
        return root.casefold()

    def _is_inflection(self, form: str, word: str) -> bool:
        if not self._plurals_only:
            return lemma(form.lower(), self._langs.source).casefold() == word.casefold()
        return is_plural(form.lower(), word.lower()) and not (word.istitle() and is_english_name(form))

    def _find_best(self, first: int, text: str, shouting: bool) -> tuple[int, Entry, tuple[str, ...]]:
        """The fit, entry and targets for `text`. Of entries that fit equally well, the later wins."""
        by_source = self._same_key.get(first, {})
        entries = [by_source[text]] if text in by_source else [*by_source.values()] or [self._entries[first]]
        fit, place = min((self._fit(e.source, text, shouting), -place) for place, e in enumerate(entries))
        entry = entries[-place]
        if entry.source not in entry.targets:
            return fit, entry, entry.targets
        # Not to be translated: copied as written, but for a plural ending that Chinese has no use for.
        if fit in (_INFLECTED, _INFLECTED_OTHER_CASE) and not uses_spaces(self._langs.target):
            text = _uninflected(text, entry.source)
        return fit, entry, tuple(dict.fromkeys(text if t == entry.source else t for t in entry.targets))

    def _fit(self, term: str, text: str, shouting: bool) -> int:
        """`shouting` says that the whole line is in capitals."""
        if term == text:
            return _IDENTICAL
        if len(_HYPHEN.findall(term)) > len(
            _HYPHEN.findall(text)
        ):  # face-mask is a face mask, but not the reverse
            return _NO_FIT
        spelled, term, text = term, _unhyphenated(term), _unhyphenated(text)
        if not (term.isalnum() and text.isalnum()) and (
            LAYOUT.search(text) or _spacing(term) != _spacing(text)
        ):
            return _NO_FIT
        pairs = [(_plain(word), _plain(form)) for word, form in zip(tokens(term), tokens(text))]
        inflected = False
        for place, (word, form) in enumerate(pairs):
            if word.casefold() != form.casefold():
                # AIDS is not the plural of aid, nor HTTPS of HTTP.
                is_acronym = form.isupper() and (word.isupper() or not (shouting or len(pairs) > 1))
                if is_acronym or not self._is_inflection(form, word):
                    return _NO_FIT
                inflected = True
                pairs[place] = word, _uninflected(form, word)
        if all(word == form for word, form in pairs):
            return _INFLECTED if inflected else _SAME_CASE
        if self._ignore_case or _case_fits(spelled, pairs):
            return _INFLECTED_OTHER_CASE if inflected else _OTHER_CASE
        return _WRONG_CASE


def _unhyphenated(text: str) -> str:
    return _HYPHEN.sub(" ", text) if "-" in text or not text.isascii() else text


def _is_fixed_compound(word: str, particles: Collection[str]) -> bool:
    first, *rest = _HYPHEN.split(word.lower())
    return len(first) == 1 or any(part.removesuffix("s") in particles for part in rest)


def _start(requirement: Requirement) -> int:
    return requirement.start or 0


def _starts_mid_word(line: str, start: int) -> bool:
    """As do the "re" of "we're" and the ".NET" of "ASP.NET"."""
    return is_word_char(line[start - 1]) if line[start] == "." else bool(_CONTRACTION.match(line, start))


def _uninflected(form: str, word: str) -> str:
    """`word` in the case of its inflected `form`."""
    shared = next((n for n, (a, b) in enumerate(zip(form, word)) if a.lower() != b.lower()), len(word))
    return form[:shared] + (word[shared:].upper() if form.isupper() else word[shared:])


def _case_fits(term: str, pairs: list[tuple[str, str]]) -> bool:
    """Whether the text's case is one that the term allows; `pairs` are their tokens."""
    words = term.split()
    if len(words) == 1:  # Bill is not bill and US is not Us, but a long acronym gets written as a name: Covid
        return all(
            word in (form, word.lower()) or form.isupper() or (len(word) > 4 and form.istitle())
            for word, form in pairs
        )
    if not any(word.islower() for word in words):
        return True
    return all(form.isupper() for word, form in pairs if word.isupper())  # vitamin A is not vitamin a


def _spacing(text: str) -> list[bool]:
    """Which tokens have a space between them, where a space matters: ".NET" is not ". NET"."""
    return [
        left.end() < right.start() and not (is_touching_char(left[0]) or is_touching_char(right[0]))
        for left, right in pairwise(TOKEN.finditer(text))
    ]
