"""Word and phrase alignment, learnt from the parallel text alone.

Two IBM Model 1 aligners, one each way, with a preference for the diagonal, are trained to agree
(Liang et al. 2006). Pairs with the same word counts form one dense block, so EM is array arithmetic.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from termnmt.language.corpus_words import CorpusWords
from termnmt.language.interning import number_keys
from termnmt.language.pairs import Langs

_ITERATIONS = 5
_DIAGONAL_PULL = 2.0
_UNALIGNED = 2e-4  # the weight of aligning a word with nothing
_SMOOTHING = 1.0  # stops a rare word from claiming all of its sentence
_CONFIDENT = 0.5
_CHUNK_CHARS = 16_000_000  # a larger corpus is aligned in parts, to bound memory
_BLOCK_CELLS = 1 << 17  # a block's arrays stay in the processor's cache


def align(sources: Sequence[str], targets: Sequence[str], langs: Langs) -> np.ndarray:
    """Content words and short phrases that translate each other.

    Rows of (pair, source start, source end, target start, target end) in characters, sorted by pair.
    """
    chunks = (sum(map(len, sources)) + sum(map(len, targets))) // _CHUNK_CHARS + 1
    found = []
    for chunk in range(chunks):
        source = CorpusWords.of(sources[chunk::chunks], langs.source)
        target = CorpusWords.of(targets[chunk::chunks], langs.target)
        links = _with_phrases(_word_links(source, target), source, target)
        pair = source.line[links[:, 0]] * chunks + chunk
        spans = source.spans[links[:, :2], [0, 1]], target.spans[links[:, 2:], [0, 1]]
        found.append(np.column_stack([pair, *spans]).astype(np.int32))
    rows = np.concatenate(found)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _word_links(source: CorpusWords, target: CorpusWords) -> np.ndarray:
    """Rows of (first source word, last source word, first target word, last target word)."""
    forward, backward = best_partners(source, target)
    words = np.flatnonzero((forward >= 0) & source.is_content)
    partners = forward[words]
    mutual = (backward[partners] == words) & target.is_content[partners]
    words, partners = words[mutual], partners[mutual]

    def widened(
        centre: np.ndarray, other: np.ndarray, choice: np.ndarray, side: CorpusWords
    ) -> list[np.ndarray]:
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


def _blocks(source: CorpusWords, target: CorpusWords) -> Iterator[_Block]:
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


def _word_pairs(
    blocks: list[_Block], source: CorpusWords, target: CorpusWords
) -> tuple[list[np.ndarray], int]:
    """The number of each cell's word pair, as [m, n, pairs] by block, and how many word pairs there are."""
    ends = np.cumsum([block.source.size * len(block.target) for block in blocks])
    keys, stride = np.empty(ends[-1], np.int64), target.ids.max() + 1
    for (s, t, _), part in zip(blocks, np.split(keys, ends)):
        np.add(source.ids[s][:, None] * stride, target.ids[t], out=part.reshape(len(s), len(t), -1))
    cells = number_keys(keys)
    shaped = [part.reshape(len(s), len(t), -1) for (s, t, _), part in zip(blocks, np.split(cells, ends))]
    return shaped, cells.max() + 1


def best_partners(source: CorpusWords, target: CorpusWords) -> tuple[np.ndarray, np.ndarray]:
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


def _with_phrases(links: np.ndarray, source: CorpusWords, target: CorpusWords) -> np.ndarray:
    """`links`, and runs of two or three that stand together on both sides, at most a function word apart."""

    def together(left_end: np.ndarray, right_start: np.ndarray, side: CorpusWords) -> np.ndarray:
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
