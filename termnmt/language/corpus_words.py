"""Splitting a whole corpus into numbered words with array arithmetic."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np

from termnmt.language.interning import number_keys, number_texts
from termnmt.language.pairs import base_language
from termnmt.language.words import jieba_dictionary, word_splitter

_JIEBA_RUN = re.compile(r"[\u4e00-\u9fd5a-zA-Z0-9+#&._%-]")  # any other character is a word by itself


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
        text = " ".join(lines)
        ids, words, spans = (
            _chinese_words(text) if base_language(language) == "zh" else _spaced_words(text, language)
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


def _spaced_words(text: str, language: str) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Ids [words], the word of each id, and spans [words, 2]. What stands between spaces is split once."""
    run_ids, runs = number_texts(text.split(" "))
    found = list(map(word_splitter(language).spans, runs))
    ids, words = number_texts(run[a:b].lower() for run, spans in zip(runs, found) for a, b in spans)
    spans = np.fromiter(chain.from_iterable(chain.from_iterable(found)), int).reshape(-1, 2)
    sizes, widths = np.array([*map(len, found)]), np.array([*map(len, runs)])[run_ids] + 1
    counts = sizes[run_ids]
    rows = np.arange(counts.sum()) + np.repeat(np.cumsum(sizes)[run_ids] - np.cumsum(counts), counts)
    return ids[rows], words, spans[rows] + np.repeat(np.cumsum(widths) - widths, counts)[:, None]


def _chinese_words(text: str) -> tuple[np.ndarray, list[str], np.ndarray]:
    """The same for Chinese: the likeliest path through jieba's dictionary, sought in all runs at once."""
    codes = _code_points(text + " ")
    alphabet = list(map(chr, np.flatnonzero(np.bincount(codes))))

    def among(chars: Iterable[str]) -> np.ndarray:
        return np.isin(codes, _code_points("".join(chars)), kind="table")

    in_run = among(filter(_JIEBA_RUN.match, alphabet))
    stops = np.flatnonzero(~in_run)
    room = np.repeat(stops, np.diff(stops, prepend=-1)) - np.arange(len(codes))  # to the end of the run
    starts, sizes, scores = _dictionary_words(codes, in_run)

    order = np.argsort(room[starts].astype(np.min_scalar_type(room.max())), kind="stable")
    best = np.where(in_run, -np.inf, 0)  # the score from each character to the end of its run
    for step in np.split(order, np.cumsum(np.bincount(room[starts]))):
        np.maximum.at(best, starts[step], scores[step] + best[starts[step] + sizes[step]])
    chosen = scores + best[starts + sizes] == best[starts]
    size = np.ones(len(codes), sizes.dtype)
    np.maximum.at(size, starts[chosen], sizes[chosen])

    begins = ~in_run
    places = np.flatnonzero(in_run & np.roll(begins, 1))
    while len(places):
        begins[places] = True
        places += size[places]
        places = places[in_run[places]]
    is_letter = begins & (size == 1) & among(c for c in alphabet if c.isascii() and c.isalnum())
    begins[1:] &= ~(is_letter[1:] & is_letter[:-1])  # single Latin letters and digits join up
    bounds = np.flatnonzero(begins)
    spans = np.column_stack([bounds[:-1], bounds[1:]])[~among(filter(str.isspace, alphabet))[bounds[:-1]]]
    return *number_texts(text[a:b].lower() for a, b in zip(spans[:, 0].data, spans[:, 1].data)), spans


def _dictionary_words(codes: np.ndarray, in_run: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start, size and log-probability of each word that stands in a run. Every character is one."""
    entries = _code_points(jieba_dictionary())  # lines of a word, its count and its part of speech
    word_ends, count_ends = np.flatnonzero(entries == ord(" ")).reshape(-1, 2).T
    word_starts = np.append(0, np.flatnonzero(entries == ord("\n")) + 1)[: len(word_ends)]
    counts = np.zeros(len(word_ends))
    for place in range(1, (count_ends - word_ends).max()):
        longer = np.flatnonzero(word_ends + place < count_ends)
        counts[longer] = 10 * counts[longer] + entries[word_ends[longer] + place] - ord("0")
    log_total = np.log(counts.sum())

    # Follow the entries and the text a character at a time, while they have a prefix in common.
    rows, starts = np.arange(len(counts)), np.flatnonzero(in_run)
    prefixes = np.concatenate([entries[word_starts], codes[starts]])  # [rows + starts]
    found = []
    for size in count(1):
        of_rows, of_starts = np.split(prefixes, [len(rows)])
        count_of, goes_on = np.zeros((2, prefixes.max() + 1))
        ended = word_starts[rows] + size == word_ends[rows]
        count_of[of_rows[ended]], goes_on[of_rows[~ended]] = counts[rows[ended]], 1
        is_word = (count_of[of_starts] > 0) | (size == 1)
        scores = np.log(np.maximum(count_of, 1))[of_starts[is_word]] - log_total
        found.append((starts[is_word], np.full(len(scores), size, np.int8), scores))
        open_starts = (goes_on[of_starts] > 0) & in_run[starts + size]
        if not open_starts.any():
            break
        open_rows = ~ended & np.isin(of_rows, of_starts[open_starts], kind="table")
        rows, starts = rows[open_rows], starts[open_starts]
        following = np.concatenate([entries[word_starts[rows] + size], codes[starts + size]])
        prefixes = number_keys(prefixes[np.append(open_rows, open_starts)].astype(np.int64) << 21 | following)
    starts, sizes, scores = map(np.concatenate, zip(*found))
    return starts, sizes, scores


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")
