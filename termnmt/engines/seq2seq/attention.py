"""A model's attention weights, over spans of text in place of tokens."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from termnmt.engines.protocol import Alignment
from termnmt.models.devices import without_cudnn_attention
from termnmt.models.folder import SavedModel
from termnmt.models.threads import run_all
from termnmt.models.tokenizers.markup import Mark, source_tokens
from termnmt.models.tokenizers.vocabulary import BOS, PAD

_BATCH_SIZE = 32


class Written(NamedTuple):
    source: str
    marks: Sequence[Mark]
    tokens: Sequence[int]
    ends: Sequence[int]  # of each token's text


def attention_weights(
    model: SavedModel, written: Sequence[Written], weigh: Callable[[Tensor, Tensor], Tensor | None]
) -> list[Alignment | None]:
    """What `weigh`, the network's `attention` or `alignment`, gives as the model writes each one again.

    Markup is folded into the term that it marks, and bytes into their character.
    """
    device = model.network.device

    @torch.inference_mode()
    def of_batch(places: list[int]) -> list[Alignment | None]:
        batch = [written[place] for place in places]
        sources = [list(source_tokens(one.source, one.marks, model.vocabulary)) for one in batch]
        rows = [[token for token, _ in source] for source in sources], [[BOS, *one.tokens] for one in batch]
        found = weigh(*(_padded(side).to(device) for side in rows))
        if found is None:
            return [None] * len(batch)
        spans = ([span for _, span in source] for source in sources)
        return list(map(_folded, found.float().cpu(), spans, (one.ends for one in batch)))

    order = sorted(range(len(written)), key=lambda place: len(written[place].tokens))
    batches = [order[start : start + _BATCH_SIZE] for start in range(0, len(order), _BATCH_SIZE)]
    with without_cudnn_attention(device):
        results = dict(zip(order, (one for found in run_all(of_batch, batches, device) for one in found)))
    return [results[place] for place in range(len(written))]


def _padded(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD] * (width - len(row)) for row in rows])


def _folded(found: Tensor, spans: list[tuple[int, int]], ends: Sequence[int]) -> Alignment:
    """`found` is [target tokens, source tokens], with padding."""
    columns = {span: column for column, span in enumerate(dict.fromkeys(spans))}
    weights = torch.zeros(len(found), len(columns))
    weights.index_add_(1, torch.tensor([columns[span] for span in spans]), found[:, : len(spans)])
    rows = {row: (start, end) for row, (start, end) in enumerate(pairwise([0, *ends])) if start < end}
    return Alignment(list(columns), list(rows.values()), weights[list(rows)].numpy())
