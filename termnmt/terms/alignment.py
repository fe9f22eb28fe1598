"""Word and phrase alignment, learnt from the parallel text alone.

Two IBM Model 1 aligners, one each way, with a preference for the diagonal, are trained to agree
(Liang et al. 2006). Pairs with the same word counts form one dense block, so EM is array arithmetic.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from termnmt.text.languages import Langs, base_language
from termnmt.text.words import jieba_dictionary, word_splitter

_ITERATIONS = 5
_DIAGONAL_PULL = 2.0
_UNALIGNED = 2e-4  # the weight of aligning a word with nothing
_SMOOTHING = 1.0  # stops a rare word from claiming all of its sentence
_CONFIDENT = 0.5
_CHUNK_CHARS = 16_000_000  # a larger corpus is aligned in parts, to bound memory
_BLOCK_CELLS = 1 << 17  # a block's arrays stay in the processor's cache
_SLICE = 1 << 20  # of a large array, worked on at a time

_JIEBA_RUN = re.compile(r"[\u4e00-\u9fd5a-zA-Z0-9+#&._%-]")  # any other character is a word by itself


def align(sources: Sequence[str], targets: Sequence[str], langs: Langs) -> np.ndarray:
    """Content words and short phrases that translate each other.

    Rows of (pair, source start, source end, target start, target end) in characters, sorted by pair.
    """
    chunks = (sum(map(len, sources)) + sum(map(len, targets))) // _CHUNK_CHARS + 1
    found = []
    for chunk in range(chunks):
        source = _Words.of(sources[chunk::chunks], langs.source)
        target = _Words.of(targets[chunk::chunks], langs.target)
        links = _with_phrases(_word_links(source, target), source, target)
        pair = source.line[links[:, 0]] * chunks + chunk
        spans = source.spans[links[:, :2], [0, 1]], target.spans[links[:, 2:], [0, 1]]
        found.append(np.column_stack([pair, *spans]).astype(np.int32))
    rows = np.concatenate(found)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def number_texts(texts: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """A number for each text, in the order of first appearance, and the text of each number."""
    index: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, texts), np.int32), list(index)


def _number_keys(keys: np.ndarray) -> np.ndarray:
    """Each key's rank among the distinct keys. Overwrites `keys`, which are int64 and not negative."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)[1]
    # Sorting keys with their places in the low bits is several times faster than argsort or hashing.
    parts = [(start, keys[start : start + _SLICE]) for start in range(0, len(keys), _SLICE)]
    for start, part in parts:
        part <<= bits
        part |= np.arange(start, start + len(part))
    keys.sort()
    ranks = np.empty(len(keys), np.int32)
    last_key = last_rank = -1
    for _, part in parts:
        in_order = np.cumsum(np.diff(part >> bits, prepend=last_key) > 0, dtype=np.int32) + last_rank
        ranks[part & ((1 << bits) - 1)] = in_order
        last_key, last_rank = part[-1] >> bits, in_order[-1]
    return ranks


@dataclass
class _Words:
    """All the words of one side, end to end."""

    ids: np.ndarray  # [words]
    spans: np.ndarray  # [words, 2]
    lengths: np.ndarray  # [lines]
    is_content: np.ndarray  # [words]: has letters, and is not among the commonest

    @classmethod
    def of(cls, lines: Sequence[str], language: str) -> "_Words":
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
        prefixes = _number_keys(
            prefixes[np.append(open_rows, open_starts)].astype(np.int64) << 21 | following
        )
    starts, sizes, scores = map(np.concatenate, zip(*found))
    return starts, sizes, scores


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")


def _word_links(source: _Words, target: _Words) -> np.ndarray:
    """Rows of (first source word, last source word, first target word, last target word)."""
    forward, backward = _best_partners(source, target)
    words = np.flatnonzero((forward >= 0) & source.is_content)
    partners = forward[words]
    mutual = (backward[partners] == words) & target.is_content[partners]
    words, partners = words[mutual], partners[mutual]

    def widened(centre: np.ndarray, other: np.ndarray, choice: np.ndarray, side: _Words) -> list[np.ndarray]:
        """Take in a neighbour that chose the same partner: "face mask" and 口罩."""
        choice = np.append(np.where(side.is_content, choice, -1), -1)
        return [centre - (choice[centre - 1] == other), centre + (choice[centre + 1] == other)]

    return np.column_stack(
        widened(words, partners, forward, source) + widened(partners, words, backward, target)
    )


class _Block(NamedTuple):
    """Pairs of m source and n target words. Pairs are the last axis, along which NumPy is fastest."""

    source: np.ndarray  # [m, pairs]: word positions
    target: np.ndarray  # [n, pairs]
    prior: np.ndarray  # [m, n, 1]


def _blocks(source: _Words, target: _Words) -> Iterator[_Block]:
    order = np.lexsort((target.lengths, source.lengths))
    changes = np.diff(source.lengths[order]) | np.diff(target.lengths[order])
    for lines in filter(len, np.split(order, np.flatnonzero(changes) + 1)):
        m, n = source.lengths[lines[0]], target.lengths[lines[0]]
        if m and n:
            rows, columns = np.arange(m)[:, None], np.arange(n)[:, None]
            distance = np.abs((rows[:, None] + 0.5) / m - (columns + 0.5) / n)
            prior = np.exp(-_DIAGONAL_PULL * distance, dtype=np.float32)
            for start in range(0, len(lines), most := _BLOCK_CELLS // (m * n) + 1):
                part = lines[start : start + most]
                yield _Block(source.first[part] + rows, target.first[part] + columns, prior)


def _word_pairs(blocks: list[_Block], source: _Words, target: _Words) -> tuple[list[np.ndarray], int]:
    """The number of each cell's word pair, as [m, n, pairs] by block, and how many word pairs there are."""
    ends = np.cumsum([block.source.size * len(block.target) for block in blocks])
    keys, stride = np.empty(ends[-1], np.int64), target.ids.max() + 1
    for (s, t, _), part in zip(blocks, np.split(keys, ends)):
        np.add(source.ids[s][:, None] * stride, target.ids[t], out=part.reshape(len(s), len(t), -1))
    cells = _number_keys(keys)
    shaped = [part.reshape(len(s), len(t), -1) for (s, t, _), part in zip(blocks, np.split(cells, ends))]
    return shaped, cells.max() + 1


def _best_partners(source: _Words, target: _Words) -> tuple[np.ndarray, np.ndarray]:
    """For each source word its target word, and for each target word its source word; -1 if unsure."""
    forward, backward = np.full(len(source.ids), -1), np.full(len(target.ids), -1)
    if not (blocks := list(_blocks(source, target))):
        return forward, backward
    cells, size = _word_pairs(blocks, source, target)

    # p(source | target) is a word pair's count over the target word's total, and the other way round.
    # So one table serves both aligners, and all that differs between them is a factor for each word.
    counts = np.ones(size, np.float32)
    totals = [np.ones(side.ids.max() + 1, np.float32) for side in (source, target)]
    word_ids = [(source.ids[s], target.ids[t]) for s, t, _ in blocks]
    for iteration in range(1, _ITERATIONS + 1):
        new_counts, new_totals = np.zeros_like(counts), [np.full_like(t, _SMOOTHING) for t in totals]
        for (s, t, prior), block_cells, (s_ids, t_ids) in zip(blocks, cells, word_ids):
            places = block_cells.astype(np.intp)
            weights = counts.take(places) if iteration > 1 else np.ones(places.shape, np.float32)
            weights *= prior  # [m, n, pairs]
            per_source, per_target = 1 / totals[0][s_ids], 1 / totals[1][t_ids]  # [m, pairs], [n, pairs]
            row_sums = np.einsum("mnp,np->mp", weights, per_target) + _UNALIGNED * len(t)
            column_sums = np.einsum("mnp,mp->np", weights, per_source) + _UNALIGNED * len(s)
            if iteration < _ITERATIONS:  # count the geometric mean of the two aligners' beliefs
                weights *= np.sqrt(per_source / row_sums)[:, None]
                weights *= np.sqrt(per_target / column_sums)
                np.add.at(new_counts, places.ravel(), weights.ravel())
                np.add.at(new_totals[0], s_ids.ravel(), weights.sum(1).ravel())
                np.add.at(new_totals[1], t_ids.ravel(), weights.sum(0).ravel())
            else:  # a word has at most one partner of more than half its belief
                row, column, pair = _where(weights * per_target > _CONFIDENT * row_sums[:, None])
                forward[s[row, pair]] = t[column, pair]
                row, column, pair = _where(weights * per_source[:, None] > _CONFIDENT * column_sums)
                backward[t[column, pair]] = s[row, pair]
        counts, totals = new_counts, new_totals
    return forward, backward


def _where(mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """`np.nonzero`, which is slow in several dimensions."""
    return np.unravel_index(np.flatnonzero(mask), mask.shape)


def _with_phrases(links: np.ndarray, source: _Words, target: _Words) -> np.ndarray:
    """`links`, and runs of two or three that stand together on both sides, at most a function word apart."""

    def together(left_end: np.ndarray, right_start: np.ndarray, side: _Words) -> np.ndarray:
        gap = right_start - left_end
        between = np.minimum(left_end + 1, right_start)
        wide = np.diff(side.spans[between]).ravel() > 1  # a single character may be punctuation
        return (gap == 1) | ((gap == 2) & ~side.is_content[between] & (wide | (side is target)))

    runs, starts = [links], np.arange(len(links))
    for length in (1, 2):
        keep = starts + length < len(links)
        run, starts = runs[-1][keep], starts[keep]
        added = links[starts + length]
        joins = (source.line[run[:, 0]] == source.line[added[:, 0]]) & together(
            run[:, 1], added[:, 0], source
        )
        joins &= together(run[:, 3], added[:, 2], target) | together(added[:, 3], run[:, 2], target)
        merged = [
            run[:, 0],
            added[:, 1],
            np.minimum(run[:, 2], added[:, 2]),
            np.maximum(run[:, 3], added[:, 3]),
        ]
        runs.append(np.column_stack(merged)[joins])
        starts = starts[joins]
    return np.concatenate(runs)
