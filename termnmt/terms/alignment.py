"""Word and phrase alignment, learnt from the parallel text alone.

Two IBM Model 1 aligners, one each way, with a preference for the diagonal, are trained to agree
(Liang et al. 2006). Pairs with the same word counts form one dense block, so EM is array arithmetic.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from termnmt.text.languages import Langs
from termnmt.text.words import WordSplitter, word_splitter

_ITERATIONS = 5
_DIAGONAL_PULL = 2.0
_UNALIGNED = 2e-4  # the weight of aligning a word with nothing
_SMOOTHING = 1.0  # stops a rare word from claiming all of its sentence
_CONFIDENT = 0.5
_CHUNK_CHARS = 16_000_000  # a larger corpus is aligned in parts, to bound memory


def align(sources: Sequence[str], targets: Sequence[str], langs: Langs) -> np.ndarray:
    """Content words and short phrases that translate each other.

    Rows of (pair, source start, source end, target start, target end) in characters, sorted by pair.
    """
    splitters = word_splitter(langs.source), word_splitter(langs.target)
    chunks = (sum(map(len, sources)) + sum(map(len, targets))) // _CHUNK_CHARS + 1
    found = []
    for chunk in range(chunks):
        source = _Words.of(sources[chunk::chunks], splitters[0])
        target = _Words.of(targets[chunk::chunks], splitters[1])
        links = _with_phrases(_word_links(source, target), source, target)
        pair = source.line[links[:, 0]] * chunks + chunk
        spans = source.spans[links[:, :2], [0, 1]], target.spans[links[:, 2:], [0, 1]]
        found.append(np.column_stack([pair, *spans]).astype(np.int32))
    rows = np.concatenate(found)
    return rows[np.argsort(rows[:, 0], kind="stable")]


@dataclass
class _Words:
    """All the words of one side, end to end."""

    ids: np.ndarray  # [words]
    spans: np.ndarray  # [words, 2]
    lengths: np.ndarray  # [lines]
    is_content: np.ndarray  # [words]: has letters, and is not among the commonest

    @classmethod
    def of(cls, lines: Sequence[str], splitter: WordSplitter) -> "_Words":
        index: dict[str, int] = {}
        ids, offsets, lengths = [], [], []
        for line in lines:
            spans = splitter.spans(line)
            ids += [index.setdefault(line[start:end].lower(), len(index)) for start, end in spans]
            offsets += [offset for span in spans for offset in span]
            lengths.append(len(spans))
        is_content = np.array([word[0].isalpha() for word in index], dtype=bool)
        is_content[
            np.argsort(-np.bincount(np.array(ids, int)), kind="stable")[: min(60, len(index) // 100)]
        ] = False
        return cls(
            np.array(ids, int), np.array(offsets, int).reshape(-1, 2), np.array(lengths), is_content[ids]
        )

    @cached_property
    def first(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def line(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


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


def _best_partners(source: _Words, target: _Words) -> tuple[np.ndarray, np.ndarray]:
    """For each source word its target word, and for each target word its source word; -1 if unsure."""
    shapes = pd.DataFrame({"m": source.lengths, "n": target.lengths}).groupby(["m", "n"]).indices
    blocks = [
        (source.first[lines, None] + np.arange(m), target.first[lines, None] + np.arange(n))
        for (m, n), lines in shapes.items()
        if m and n
    ]  # word positions: [pairs, m] and [pairs, n]
    forward, backward = np.full(len(source.ids), -1), np.full(len(target.ids), -1)
    if not blocks:
        return forward, backward
    stride = int(target.ids.max()) + 1
    cells, word_pairs = pd.factorize(
        np.concatenate(
            [(source.ids[s][:, :, None] * stride + target.ids[t][:, None]).ravel() for s, t in blocks]
        )
    )
    sizes = np.cumsum([s.size * t.shape[1] for s, t in blocks])
    pair_source, pair_target = np.divmod(word_pairs, stride)

    table = np.ones((len(word_pairs), 2), np.float32)  # p(source | target), p(target | source)
    for iteration in range(1, _ITERATIONS + 1):
        counts = np.zeros(len(word_pairs), np.float32)
        for (s, t), block_cells in zip(blocks, np.split(cells, sizes)):
            m, n = s.shape[1], t.shape[1]
            distance = np.abs((np.arange(m)[:, None] + 0.5) / m - (np.arange(n) + 0.5) / n)
            prior = np.exp(-_DIAGONAL_PULL * distance, dtype=np.float32)
            weights = table.take(block_cells, axis=0).reshape(-1, m, n, 2)
            to_target, to_source = weights[..., 0] * prior, weights[..., 1] * prior  # [pairs, m, n]
            to_target /= to_target.sum(2, keepdims=True) + _UNALIGNED * n
            to_source /= to_source.sum(1, keepdims=True) + _UNALIGNED * m
            if iteration < _ITERATIONS:
                np.add.at(counts, block_cells, np.sqrt(to_target * to_source).ravel())
            else:
                forward[s] = np.where(to_target.max(2) > _CONFIDENT, t[:, :1] + to_target.argmax(2), -1)
                backward[t] = np.where(to_source.max(1) > _CONFIDENT, s[:, :1] + to_source.argmax(1), -1)
        for column, given in enumerate([pair_target, pair_source]):
            table[:, column] = counts / (np.bincount(given, counts) + _SMOOTHING)[given]
    return forward, backward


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
