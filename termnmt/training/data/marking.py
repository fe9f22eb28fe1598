"""Turns pairs into training examples, with aligned spans marked at random as if they were terms."""

import random
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from termnmt.config import TrainConfig
from termnmt.language.interning import number_texts
from termnmt.language.lemmas import inflects, lemma
from termnmt.language.words import TOKEN
from termnmt.models.tokenizers.markup import Mark, source_ids, target_ids
from termnmt.models.tokenizers.vocabulary import EXACT, HINT, LEMMA, SLOTS, Vocabulary
from termnmt.training.data.blank_slots import NounFinder

Example = tuple[list[int], list[int]]

_DENSE_SHARE = 0.1  # of marked examples: as many marks as fit
_NUMBER_SHARE = 0.95
_SLOT_SHARE = 0.5  # of marks, where both strategies are taught
_HINT_SHARE, _LEMMA_SHARE = 0.2, 0.25  # of tags
_WRONG_HINT_SHARE = 0.4
_ALTERNATIVE_SHARE = 0.15  # of other tags: a wrong target stands beside the right one
_SWAPPED_SHARE = 0.5  # of the rest: tag and translation get the same unrelated target, to teach copying
_BLANK_COPY_SHARE = 0.6  # of pairs with Latin words that the target copies: these become blank slots
_BLANK_NOUN_SHARE = 0.15  # of pairs: one noun or name, if there is one, becomes a blank slot
_WITH_ARTICLE_SHARE = 0.6  # of those nouns: the slot also takes in the article, which code and names lack
_RECASED_SHARE = 0.02  # of sources, for each of capitals, Title Case and lower case
_CAPITALISED_SHARE = 0.5  # of phrases that are examples of their own
_WORD_START = re.compile(r"(?<![^\s-])\w")


class Link(NamedTuple):
    source_start: int
    source_end: int
    target_start: int
    target_end: int

    def overlaps(self, other: "Link") -> bool:
        return (self.source_start < other.source_end and other.source_start < self.source_end) or (
            self.target_start < other.target_end and other.target_start < self.target_end
        )


class _Choice(NamedTuple):
    """A link to mark."""

    link: Link
    row: int | None = None  # among the links of terms; without one, it can only be a slot
    blank: bool = False  # its slot shows no source text


def source_phrases(sources: Sequence[str], links: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """For each link the number of its source phrase, and those phrases in lower case."""
    columns = (column.data for column in links.T[:3])  # which yield Python's integers one at a time
    return number_texts(sources[pair][start:end].lower() for pair, start, end in zip(*columns))


class Marker:
    def __init__(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        links: np.ndarray,
        numbers: dict[int, list[Link]],
        vocabulary: Vocabulary,
        config: TrainConfig,
    ) -> None:
        """`links` are rows of a pair's index and a Link, sorted by pair; `numbers` are by pair."""
        self.sources, self.targets = sources, targets
        self._links, self._numbers, self._vocabulary = links, numbers, vocabulary
        self._first = np.searchsorted(links[:, 0], np.arange(len(sources) + 1))
        self._teach, self._marked_share = config.teach, config.marked_share if config.teach else 0
        self._slot_share = (
            _SLOT_SHARE if len(set(config.teach)) == 2 else float("placeholder" in config.teach)
        )
        self._inflects = inflects(vocabulary.langs.target)
        self._nouns = NounFinder(vocabulary.langs)

        # Glossary terms are rarer than the average word, and the common words are better learnt plain.
        phrases, _ = source_phrases(sources, links)
        self._weights = (np.bincount(phrases) ** -0.25)[phrases]
        self._rarity = np.cumsum(self._weights**2)
        # For each link, the next one with the same source words: its target is a plausible wrong choice.
        order = np.argsort(phrases, kind="stable")
        self._sibling = np.empty_like(order)
        self._sibling[order] = np.roll(order, -1)

    def example(self, pairs: Sequence[int], rng: random.Random, *, dense: bool = False) -> Example:
        """One pair, or several end to end. A `dense` one has as many terms as fit, as do a few others."""
        dense = dense or rng.random() < _DENSE_SHARE * self._marked_share
        marked = self._marked_share > 0 and (dense or rng.random() < self._marked_share)
        slots: list[int] = []
        source = target = ""
        source_marks, target_marks = [], []
        for pair in pairs:
            source += self._vocabulary.source_space * bool(source)
            target += self._vocabulary.target_space * bool(target)
            position = 0
            chosen = self._choose(pair, marked, dense, rng)
            for link, row, blank in sorted(chosen, key=lambda choice: choice.link.target_start):
                text = self.targets[pair][link.target_start : link.target_end]
                mark = Mark(len(source) + link.source_start, len(source) + link.source_end)
                if (row is None or rng.random() < self._slot_share) and len(slots) < len(SLOTS):
                    slots.append(rng.choice([slot for slot in SLOTS if slot not in slots]))
                    mark = mark._replace(slot=slots[-1], shown="" if blank else None)
                elif row is not None and "tag" in self._teach:
                    mark, text = self._tag(mark, text, row, rng)
                else:
                    continue
                target += self.targets[pair][position : link.target_start]
                source_marks.append(mark)
                target_marks.append(Mark(len(target), len(target) + len(text), mark.slot))
                target, position = target + text, link.target_end
            source += self.sources[pair]
            target += self.targets[pair][position:]
        return (
            source_ids(self._recased(source, rng), sorted(source_marks), self._vocabulary),
            target_ids(target, target_marks, self._vocabulary),
        )

    def phrase(self, rng: random.Random) -> Example | None:
        """An aligned word or phrase alone, like a label or a heading. None if nothing is aligned."""
        if not len(self._links):
            return None
        pair, start, end, target_start, target_end = self._links[self._rare_row(rng)].tolist()
        source, target = self.sources[pair][start:end], self.targets[pair][target_start:target_end]
        if rng.random() < _CAPITALISED_SHARE:
            source, target = (text[:1].upper() + text[1:] for text in (source, target))
        return source_ids(source, (), self._vocabulary), target_ids(target, (), self._vocabulary)

    def _recased(self, source: str, rng: random.Random) -> str:
        """Sometimes in another case, so that a model whose pieces stay the same learns to look past it."""
        if not self._vocabulary.frame.case_feature or (draw := rng.random() / _RECASED_SHARE) >= 3:
            return source
        if draw < 1:
            recased = _WORD_START.sub(lambda letter: letter[0].upper(), source)
        else:
            recased = source.upper() if draw < 2 else source.lower()
        return recased if len(recased) == len(source) else source  # the marks must keep their places

    def _choose(self, pair: int, marked: bool, dense: bool, rng: random.Random) -> list[_Choice]:
        """Links that do not overlap. Numbers come first, then blank slots, then terms."""
        chosen: list[_Choice] = []
        rows = range(self._first[pair], self._first[pair + 1])

        def offer(choice: _Choice) -> None:
            if not any(choice.link.overlaps(other.link) for other in chosen):
                chosen.append(choice)

        if "placeholder" in self._teach:
            if pair in self._numbers and rng.random() < _NUMBER_SHARE:
                chosen += map(_Choice, self._numbers[pair])
            if rng.random() < _BLANK_COPY_SHARE:
                for in_source, in_target in self._nouns.copies(self.sources[pair], self.targets[pair]):
                    offer(_Choice(Link(*in_source, *in_target), blank=True))
            if rng.random() < _BLANK_NOUN_SHARE and (nouns := self._noun_links(pair, rows, rng)):
                offer(_Choice(rng.choice(nouns), blank=True))
        if marked:
            wanted = len(rows) if dense else rng.randint(1, 1 + len(rows) // 4)
            for row in sorted(rows, key=lambda row: rng.expovariate(self._weights.item(row)))[:wanted]:
                offer(_Choice(Link(*self._links[row, 1:].tolist()), row))
        return chosen

    def _noun_links(self, pair: int, rows: range, rng: random.Random) -> list[Link]:
        """The links among `rows` that are names or follow an article, and that no linked word follows."""
        source, links = self.sources[pair], [Link(*row) for row in self._links[rows, 1:].tolist()]
        nouns = []
        for link in links:
            if any(other.source_start <= link.source_end + 1 < other.source_end for other in links):
                continue  # an adjective, or the first part of a compound
            if (article := self._nouns.article_start(source, link.source_start)) is not None:
                nouns.append(
                    link._replace(source_start=article) if rng.random() < _WITH_ARTICLE_SHARE else link
                )
            elif self._nouns.is_name(source, link.source_start):
                nouns.append(link)
        return nouns

    def _tag(self, mark: Mark, text: str, row: int, rng: random.Random) -> tuple[Mark, str]:
        """The tag, and the text that the target then holds."""
        kind = rng.random()
        if kind < _HINT_SHARE:
            shown = self._other_target(text, row, rng) if rng.random() < _WRONG_HINT_SHARE else text
            return mark._replace(targets=[shown], marker=HINT), text
        targets = [text]
        if rng.random() < _ALTERNATIVE_SHARE:
            targets.insert(rng.randrange(2), self._other_target(text, row, rng))
        elif rng.random() < _SWAPPED_SHARE:
            targets = [text := self._unrelated_target(rng)]
        if self._inflects and kind < _HINT_SHARE + _LEMMA_SHARE:
            language = self._vocabulary.langs.target
            lemmas = [TOKEN.sub(lambda word: lemma(word[0], language), target) for target in targets]
            return mark._replace(targets=lemmas, marker=LEMMA), text
        return mark._replace(targets=targets, marker=EXACT), text

    def _other_target(self, right: str, row: int, rng: random.Random) -> str:
        """Another rendering of the same source words if one turns up, else an unrelated one."""
        text = self._target_of(self._sibling[row])
        return text if text != right else self._unrelated_target(rng)

    def _unrelated_target(self, rng: random.Random) -> str:
        return self._target_of(self._rare_row(rng))

    def _rare_row(self, rng: random.Random) -> int:
        """A random link, with common phrases drawn less often than they occur."""
        return int(self._rarity.searchsorted(rng.random() * self._rarity[-1]))

    def _target_of(self, row: int) -> str:
        pair, _, _, start, end = self._links[row].tolist()
        return self.targets[pair][start:end]
