"""Whole words or single characters as a model's pieces."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import msgspec

from termnmt.language.words import WordSplitter
from termnmt.models.tokenizers.base import BYTE_PIECES, UNKNOWN, byte_ids


class _Stored(msgspec.Struct):
    language: str
    characters: bool
    extra_words: list[str]  # jieba's user dictionary
    units: list[str]


class Units:
    """A closed vocabulary. A word's piece holds the space before it."""

    def __init__(self, stored: bytes) -> None:
        self.stored = stored
        self._settings = msgspec.json.decode(stored, type=_Stored)
        self._ids = {unit: piece for piece, unit in enumerate(self._settings.units, len(BYTE_PIECES))}
        self.pieces = [*BYTE_PIECES, *(unit.encode() for unit in self._ids)]

    @classmethod
    def train(
        cls,
        lines: Iterable[str],
        size: int,
        language: str,
        *,
        characters: bool,
        min_frequency: int,
        extra_words: Sequence[str] = (),
    ) -> "Units":
        """The `size` commonest units of those seen `min_frequency` times."""
        settings = _Stored(language, characters, list(extra_words), [])
        split = cls(msgspec.json.encode(settings))._split
        counts = Counter(unit for line in lines for unit in split(line))
        settings.units = [unit for unit, count in counts.most_common(size) if count >= min_frequency]
        return cls(msgspec.json.encode(settings))

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(unit, UNKNOWN) for unit in self._split(text)]

    def spell(self, text: str) -> list[int]:
        return [
            piece
            for unit in self._split(text)
            for piece in ([self._ids[unit]] if unit in self._ids else byte_ids(unit))
        ]

    @cached_property
    def _splitter(self) -> WordSplitter:
        return WordSplitter(self._settings.language, self._settings.extra_words)

    def _split(self, text: str) -> list[str]:
        if self._settings.characters:
            return list(text)
        ends = [0, *(end for _, end in self._splitter.spans(text)), len(text)]
        return [text[start:end] for start, end in pairwise(ends) if start < end]
