"""Starts each source piece's embedding near those of its translations, so that a short run learns sooner."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
import torch

from termnmt.store import SavedModel

_MOST_LINKS = 150_000
_LIKENESS = 0.9  # the cosine with the translations' mean; the rest stays random, to tell synonyms apart


@torch.no_grad()
def give_head_start(
    model: SavedModel, sources: Sequence[str], targets: Sequence[str], links: np.ndarray
) -> None:
    """`links` are rows of a pair's index, a source span and a target span."""
    vocabulary, table = model.vocabulary, model.network.embedding
    sample = links[:: len(links) // _MOST_LINKS + 1].tolist()
    weights: dict[tuple[int, int], float] = defaultdict(float)
    for (phrase, rendering), count in Counter(
        (sources[p][a:b], targets[p][c:d]) for p, a, b, c, d in sample
    ).items():
        read = vocabulary.encode_source(vocabulary.source_space + phrase)
        written = vocabulary.encode_target(vocabulary.target_space + rendering)
        for pair in product(read, written):
            weights[pair] += count / (len(read) * len(written))
    if not weights:
        return
    read_ids, written_ids = torch.tensor(list(weights)).T
    shares = torch.tensor(list(weights.values()))[:, None]
    sums = torch.zeros_like(table).index_add_(0, read_ids, shares * table[written_ids])
    linked = read_ids.unique()
    means = torch.nn.functional.normalize(sums[linked]) * table.norm(dim=1).mean()
    table[linked] = _LIKENESS * means + (1 - _LIKENESS**2) ** 0.5 * table[linked]
