"""Fills a network's lexical table by aligning the pieces of the training pairs."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch

from termnmt.language.alignment import best_partners
from termnmt.language.corpus_words import CorpusWords
from termnmt.models.lexical_table import TRANSLATIONS_KEPT, LexicalTable
from termnmt.models.tokenizers.vocabulary import Vocabulary

_MOST_CELLS = 40_000_000  # source pieces times target pieces, over all pairs; bounds time and memory
_MOST_PAIRS = 300_000
_PRIOR_COUNT = 2.0  # occurrences that the table's earlier values count as; in a new table, smoothing


def update_lexical_table(
    table: LexicalTable, vocabulary: Vocabulary, sources: Sequence[str], targets: Sequence[str]
) -> None:
    """Estimate `table` from the pairs. A piece that is rare in them keeps most of what the table held."""
    source, target = _pieces(vocabulary, sources, targets)
    forward, backward = best_partners(source, target)
    size = vocabulary.size

    # A pair of pieces is numbered source * size + target.
    of_targets = source.ids[backward[backward >= 0]] * size + target.ids[backward >= 0]
    of_sources = source.ids[forward >= 0] * size + target.ids[forward[forward >= 0]]
    old_targets, *old = (part.numpy() for part in table.translations(torch.arange(size)))
    is_used = old_targets > 0
    old_pairs = (np.arange(size)[:, None] * size + old_targets)[is_used]
    pairs = np.unique(np.concatenate([of_targets, of_sources, old_pairs]))
    rows, columns = np.divmod(pairs, size)

    def estimate(linked: np.ndarray, given: np.ndarray, side: CorpusWords, before: np.ndarray) -> np.ndarray:
        counts = np.bincount(pairs.searchsorted(linked), minlength=len(pairs)).astype(float)
        totals = np.maximum(np.bincount(given, counts, size), np.bincount(side.ids, minlength=size))
        counts[pairs.searchsorted(old_pairs)] += _PRIOR_COUNT * before[is_used]
        return counts / (totals[given] + _PRIOR_COUNT)

    probabilities = np.column_stack(
        [estimate(of_targets, rows, source, old[0]), estimate(of_sources, columns, target, old[1])]
    )
    order = np.lexsort((-probabilities.sum(1), rows))
    kept = np.sort(order[np.arange(len(rows)) - rows.searchsorted(rows) < TRANSLATIONS_KEPT])
    rows = rows[kept]
    places = np.arange(len(rows)) - rows.searchsorted(rows, "right")  # from the end, so that ids rise
    table.targets.zero_()[rows, places] = torch.from_numpy(columns[kept]).int()
    table.probabilities.zero_()[rows, :, places] = torch.from_numpy(probabilities[kept]).bfloat16()


def _pieces(vocabulary: Vocabulary, sources: Sequence[str], targets: Sequence[str]) -> list[CorpusWords]:
    """Both sides of as many pairs as the bounds allow, spread over the corpus."""
    read, written, cells = [], [], 0
    stride = max(8, len(sources) // _MOST_PAIRS)
    for pair in chain.from_iterable(range(first, len(sources), stride) for first in range(stride)):
        read.append(vocabulary.source_pieces(vocabulary.source_space + sources[pair]))
        written.append(vocabulary.encode_target(vocabulary.target_space + targets[pair]))
        cells += len(read[-1]) * len(written[-1])
        if cells > _MOST_CELLS or len(read) == _MOST_PAIRS:
            break
    unused = np.empty(0)
    return [
        CorpusWords(np.fromiter(chain(*lines), int), unused, np.array([*map(len, lines)]), unused)
        for lines in (read, written)
    ]
