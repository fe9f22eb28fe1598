"""Turns pairs into training examples, with aligned spans marked at random as if they were terms."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from termnmt.config import TrainConfig
from termnmt.language.interning import number_texts
from termnmt.language.lemmas import inflects, lemma
from termnmt.language.words import TOKEN
from termnmt.models.tokenizers.markup import Mark, source_ids, target_ids
from termnmt.models.tokenizers.vocabulary import EXACT, HINT, LEMMA, SLOTS, Vocabulary

Example = tuple[list[int], list[int]]

_DENSE_SHARE = 0.1  # of marked examples: as many marks as fit
_NUMBER_SHARE = 0.95
_SLOT_SHARE = 0.5  # of marks, where both strategies are taught
_HINT_SHARE, _LEMMA_SHARE = 0.2, 0.25  # of tags
_WRONG_HINT_SHARE = 0.4
_ALTERNATIVE_SHARE = 0.15  # of other tags: a wrong target stands beside the right one
_SWAPPED_SHARE = (
    0.5  # of the rest: tag and translation both get an unrelated target, which only copying yields
)


class Link(NamedTuple):
    source_start: int
    source_end: int
    target_start: int
    target_end: int

    def overlaps(self, other: "Link") -> bool:
        return (self.source_start < other.source_end and other.source_start < self.source_end) or (
            self.target_start < other.target_end and other.target_start < self.target_end
        )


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

        # Glossary terms are rarer than the average word, and the common words are better learnt plain.
        phrases, _ = source_phrases(sources, links)
        self._weights = (np.bincount(phrases) ** -0.25)[phrases]
        self._rarity = np.cumsum(self._weights**2)
        # For each link, the next one with the same source words: its target is a plausible wrong choice.
        order = np.argsort(phrases, kind="stable")
        self._sibling = np.empty_like(order)
        self._sibling[order] = np.roll(order, -1)

    def example(self, pairs: Sequence[int], rng: random.Random) -> Example:
        """One pair, or several joined into a long example that is dense with terms."""
        dense = len(pairs) > 1 or rng.random() < _DENSE_SHARE * self._marked_share
        marked = self._marked_share > 0 and (dense or rng.random() < self._marked_share)
        slots: list[int] = []
        source = target = ""
        source_marks, target_marks = [], []
        for pair in pairs:
            source += self._vocabulary.source_space * bool(source)
            target += self._vocabulary.target_space * bool(target)
            position = 0
            for link, row in sorted(self._choose(pair, marked, dense, rng), key=lambda c: c[0].target_start):
                text = self.targets[pair][link.target_start : link.target_end]
                mark = Mark(len(source) + link.source_start, len(source) + link.source_end)
                if (row is None or rng.random() < self._slot_share) and len(slots) < len(SLOTS):
                    slots.append(rng.choice([slot for slot in SLOTS if slot not in slots]))
                    mark = mark._replace(slot=slots[-1])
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
            source_ids(source, sorted(source_marks), self._vocabulary),
            target_ids(target, target_marks, self._vocabulary),
        )

    def _choose(
        self, pair: int, marked: bool, dense: bool, rng: random.Random
    ) -> list[tuple[Link, int | None]]:
        """Links that do not overlap, each with its row; a number has none."""
        chosen: list[tuple[Link, int | None]] = []
        if pair in self._numbers and "placeholder" in self._teach and rng.random() < _NUMBER_SHARE:
            chosen = [(link, None) for link in self._numbers[pair]]
        if marked:
            rows = range(self._first[pair], self._first[pair + 1])
            wanted = len(rows) if dense else rng.randint(1, 1 + len(rows) // 4)
            for row in sorted(rows, key=lambda row: rng.expovariate(self._weights.item(row)))[:wanted]:
                link = Link(*self._links[row, 1:].tolist())
                if not any(link.overlaps(other) for other, _ in chosen):
                    chosen.append((link, row))
        return chosen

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
        return self._target_of(int(self._rarity.searchsorted(rng.random() * self._rarity[-1])))

    def _target_of(self, row: int) -> str:
        pair, _, _, start, end = self._links[row].tolist()
        return self.targets[pair][start:end]
