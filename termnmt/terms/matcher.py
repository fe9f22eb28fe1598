"""Finds glossary terms in a line: whole words, longest first, with offsets into the untouched line.

Terms and lines are reduced to a key of folded, lemmatised tokens between spaces, so the Aho-Corasick
automaton reports whole words only. Each hit is then checked for case, spacing and inflection.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import ahocorasick

from termnmt.terms.entry import Entry
from termnmt.terms.protected import unbreakable
from termnmt.terms.requirement import Requirement
from termnmt.text.languages import Langs, base_language
from termnmt.text.lemmas import lemma
from termnmt.text.words import TOKEN, WordSplitter, is_touching_char

_LOOKALIKES = str.maketrans(
    dict.fromkeys("‘’‚ʼ′", "'") | dict.fromkeys("“”„«»", '"') | dict.fromkeys("‐‑‒–−", "-") | {"\xad": ""}
)

# How well an entry fits the text, best first.
_EXACT, _OTHER_CASE, _INFLECTED, _INFLECTED_OTHER_CASE, _WRONG_CASE, _NO_FIT = range(6)


class Matches(NamedTuple):
    requirements: list[Requirement]  # terms and unbreakable text, in source order
    near_misses: int = 0  # places that only case kept from matching


@lru_cache(maxsize=1 << 16)
def _plain(token: str) -> str:
    """Without differences of width, composition or typography."""
    return token if token.isascii() else unicodedata.normalize("NFKC", token).translate(_LOOKALIKES)


class Matcher:
    def __init__(
        self,
        entries: Sequence[Entry],
        langs: Langs,
        *,
        ignore_case: bool = False,
        lemmas: bool = True,
        segment_words: bool = True,
    ) -> None:
        self._langs, self._ignore_case, self._lemmas = langs, ignore_case, lemmas
        self._entries = entries
        self._root = lru_cache(maxsize=1 << 18)(self._find_root)
        self._automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        self._same_key: dict[int, list[int]] = {}  # only for keys that several entries share
        self._sizes: list[int] = []  # each entry's tokens
        for index, entry in enumerate(entries):
            tokens = TOKEN.findall(entry.source)
            self._sizes.append(len(tokens))
            key = self._key(tokens)
            first = self._automaton.get(key, index)
            if first == index:
                self._automaton.add_word(key, index)
            else:
                self._same_key.setdefault(first, [first]).append(index)
        self._automaton.make_automaton()
        self._splitter = None
        if segment_words and entries and base_language(langs.source) == "zh":
            self._splitter = WordSplitter(langs.source, (entry.source for entry in entries))

    def match(self, line: str) -> Matches:
        blocks = unbreakable(line, self._langs)
        hits = sorted(self._hits(line), key=lambda hit: (hit[0] - hit[1], hit[0])) if self._entries else []
        found, near_misses = [], 0
        taken = bytearray(len(line))
        for start, end, fit, entry in hits:
            if taken.find(1, start, end) >= 0:
                continue
            if blocks and any(b.overlaps((start, end)) and b.source not in line[start:end] for b in blocks):
                continue
            if fit == _WRONG_CASE:
                near_misses += 1
                continue
            text = line[start:end]
            targets = tuple(text if target == entry.source else target for target in entry.targets)
            found.append(
                Requirement(text, start, end, targets, entry.forbidden, "term", entry.soft, entry.source)
            )
            if targets:  # an entry that only forbids leaves room for the terms inside it
                taken[start:end] = b"\1" * (end - start)
        found += [block for block in blocks if not taken[block.start or 0]]
        return Matches(sorted(found, key=lambda requirement: requirement.start or 0), near_misses)

    def _hits(self, line: str) -> Iterator[tuple[int, int, int, Entry]]:
        """(start, end, fit, entry) for each span, with the entry that fits it best."""
        tokens = TOKEN.findall(line)
        key = self._key(tokens)
        hits = list(self._automaton.iter(key))
        if not hits:
            return
        starts, position = [], 0
        for token in tokens:
            starts.append(position := line.find(token, position))
            position += len(token)
        edges = {edge for span in self._splitter.spans(line) for edge in span} if self._splitter else None
        last, position = -1, 0
        for key_end, index in hits:
            last += key.count(" ", position, key_end)
            position = key_end
            start, end = starts[last + 1 - self._sizes[index]], starts[last] + len(tokens[last])
            if edges is not None and not (start in edges and end in edges):
                continue
            fit, index = min((self._fit(i, line[start:end]), i) for i in self._same_key.get(index, (index,)))
            if fit != _NO_FIT:
                yield start, end, fit, self._entries[index]

    def _key(self, tokens: list[str]) -> str:
        return f" {' '.join(map(self._root, tokens))} "

    def _find_root(self, token: str) -> str:
        """The same for a word and its inflections, also where the word is itself one: meetings, meeting."""
        root = _plain(token).lower()
        for _ in range(3 * self._lemmas):
            root = lemma(root, self._langs.source).lower()
        return root.casefold().replace(" ", "")

    def _fit(self, index: int, text: str) -> int:
        term = self._entries[index].source
        if term == text:
            return _EXACT
        if _spacing(term) != _spacing(text):
            return _NO_FIT
        pairs = [(_plain(a), _plain(b)) for a, b in zip(TOKEN.findall(term), TOKEN.findall(text))]
        inflected = False
        for place, (word, form) in enumerate(pairs):
            if word.casefold() != form.casefold():
                # A word in capitals amid lower-case text is an acronym: AIDS is not the plural of aid.
                base = lemma(form.lower(), self._langs.source)
                if base.casefold() != word.casefold() or (form.isupper() and len(pairs) == 1):
                    return _NO_FIT
                inflected = True
                pairs[place] = word, word if form[0].isupper() == word[0].isupper() else form
        if all(word == form for word, form in pairs):
            return _INFLECTED if inflected else _EXACT
        if self._ignore_case or _case_fits(term, pairs):
            return _INFLECTED_OTHER_CASE if inflected else _OTHER_CASE
        return _WRONG_CASE


def _case_fits(term: str, pairs: list[tuple[str, str]]) -> bool:
    """Whether the text's case is one that the term allows; `pairs` are their tokens."""
    words = term.split()
    if len(words) == 1:  # Bill is not bill, and US is not us
        return all(word in (form, word.lower()) or form.isupper() for word, form in pairs)
    if not any(word.islower() for word in words):
        return True
    return all(form.isupper() for word, form in pairs if word.isupper())  # vitamin A is not vitamin a


def _spacing(text: str) -> list[bool]:
    """Which tokens have a space between them, where a space matters: ".NET" is not ". NET"."""
    tokens = list(TOKEN.finditer(text))
    return [
        left.end() < right.start() and not (is_touching_char(left[0]) or is_touching_char(right[0]))
        for left, right in zip(tokens, tokens[1:])
    ]
