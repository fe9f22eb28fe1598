"""Splitting a whole corpus into numbered words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from termnmt.language.interning import number_texts
from termnmt.language.pairs import base_language
from termnmt.language.words import chinese_words, word_splitter


@dataclass
class CorpusWords:
    """All the words of one side, end to end."""

    ids: np.ndarray  # [words]
    spans: np.ndarray  # [words, 2]
    lengths: np.ndarray  # [lines]
    is_content: np.ndarray  # [words]: has letters, and is not among the commonest

    @classmethod
    def of(cls, lines: Sequence[str], language: str) -> "CorpusWords":
        """The words that `word_splitter` finds, but for all lines at once."""
        ids, words, spans = (
            _chinese_words(lines) if base_language(language) == "zh" else _spaced_words(lines, language)
        )
        line_starts = np.cumsum([0, *map(len, lines)]) + np.arange(len(lines) + 1)
        lengths = np.diff(np.searchsorted(spans[:, 0], line_starts))
        spans = (spans - np.repeat(line_starts[:-1], lengths)[:, None]).astype(np.int32)
        commonest = np.argsort(-np.bincount(ids), kind="stable")
        is_content = np.array([word[0].isalpha() for word in words], dtype=bool)
        is_content[commonest[: min(60, len(words) // 100)]] = False
        # Numbered by frequency, the word pairs that EM looks up most lie together.
        return cls(np.argsort(commonest)[ids], spans, lengths, is_content[ids])

    @cached_property
    def first(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def line(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


def _spaced_words(lines: Sequence[str], language: str) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Ids [words], the word of each id, and spans [words, 2] in the lines joined by spaces.

    Each distinct run of text between spaces is split only once.
    """
    run_ids, runs = number_texts(" ".join(lines).split(" "))
    found = list(map(word_splitter(language).spans, runs))
    ids, words = number_texts(run[a:b].lower() for run, spans in zip(runs, found) for a, b in spans)
    spans = np.fromiter(chain.from_iterable(chain.from_iterable(found)), int).reshape(-1, 2)
    sizes, widths = np.array([*map(len, found)]), np.array([*map(len, runs)])[run_ids] + 1
    counts = sizes[run_ids]
    rows = np.arange(counts.sum()) + np.repeat(np.cumsum(sizes)[run_ids] - np.cumsum(counts), counts)
    return ids[rows], words, spans[rows] + np.repeat(np.cumsum(widths) - widths, counts)[:, None]


def _chinese_words(lines: Sequence[str]) -> tuple[np.ndarray, list[str], np.ndarray]:
    """The same for Chinese."""

    def pieces() -> Iterator[str]:
        for line in lines:
            yield from chinese_words(line)
            yield " "

    piece_ids, distinct = number_texts(pieces())
    sizes = np.array([*map(len, distinct)], int)[piece_ids]
    is_word = np.array([not piece.isspace() for piece in distinct], bool)
    word_ids = np.zeros(len(distinct), np.int32)
    word_ids[is_word], words = number_texts(piece.lower() for piece in distinct if not piece.isspace())
    ends, kept = np.cumsum(sizes), is_word[piece_ids]
    return word_ids[piece_ids[kept]], words, np.column_stack([ends - sizes, ends])[kept]
