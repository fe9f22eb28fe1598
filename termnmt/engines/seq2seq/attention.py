"""A model's attention weights, over spans of text in place of tokens."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from termnmt.engines.protocol import Alignment
from termnmt.models.folder import SavedModel
from termnmt.models.tokenizers.markup import Mark, source_tokens
from termnmt.models.tokenizers.vocabulary import BOS


@torch.inference_mode()
def attention_weights(
    model: SavedModel, source: str, marks: Sequence[Mark], tokens: Sequence[int], ends: Sequence[int]
) -> Alignment | None:
    """While the model wrote `tokens`, whose texts end at `ends`.

    Markup is folded into the term that it marks, and bytes into their character.
    """
    ids, spans = zip(*source_tokens(source, marks, model.vocabulary))
    network = model.network
    found = network.attention(*(torch.tensor([row], device=network.device) for row in (ids, [BOS, *tokens])))
    if found is None:
        return None
    columns = {span: column for column, span in enumerate(dict.fromkeys(spans))}
    weights = torch.zeros(found.shape[1], len(columns))
    weights.index_add_(1, torch.tensor([columns[span] for span in spans]), found[0].cpu())
    rows = {row: (start, end) for row, (start, end) in enumerate(pairwise([0, *ends])) if start < end}
    return Alignment(list(columns), list(rows.values()), weights[list(rows)].numpy())
