"""A pretrained model's embeddings and output layer, rearranged into our id space."""

from itertools import cycle
from typing import Any

import torch

from termnmt.models.pretrained.languages import Direction
from termnmt.models.pretrained.layers import Weights
from termnmt.models.pretrained.punctuation import ASCII_PENALTY
from termnmt.models.pretrained.stand_ins import stand_ins
from termnmt.models.pretrained.tokenizers import Side
from termnmt.models.tokenizers.base import BYTE_PIECES
from termnmt.models.tokenizers.vocabulary import (
    BOS,
    EOS,
    FIRST_PIECE,
    FRAMING,
    LEAD,
    PAD,
    SLOTS,
    Frame,
    Vocabulary,
)

_NEVER_WRITTEN = -1e4


def rearranged(
    model: Any, unknown: int, direction: Direction, source: Side, target: Side
) -> tuple[Vocabulary, Weights]:
    config = model.config
    encoder, decoder = model.get_encoder().embed_tokens.weight, model.get_decoder().embed_tokens.weight
    shared = source.subwords.pieces == target.subwords.pieces and encoder is decoder
    framing = dict(zip([*direction.before, *direction.after], FRAMING))
    before, after = (tuple(map(framing.__getitem__, ids)) for ids in (direction.before, direction.after))
    sizes = Vocabulary(source.subwords, target.subwords, direction.langs, Frame(shared_pieces=shared))
    prefix = sizes.encode_source(" " + direction.prefix) if direction.prefix else []
    slot_rows, slot_texts = stand_ins(model, direction, source, target)
    frame = Frame((*before, *prefix), after, shared, stand_ins=tuple(slot_texts))

    # Markers and bytes begin as copies of the rarest pieces: distinct, of the right size, and improbable.
    spare = FIRST_PIECE + len(BYTE_PIECES)
    rows = [row for row, _ in zip(cycle(reversed(dict.fromkeys(target.ids))), range(spare))] + target.ids
    rows[EOS], rows[FIRST_PIECE] = config.eos_token_id, unknown
    rows[BOS], rows[LEAD] = direction.start[-1], direction.start[0]
    for slot, row in zip(SLOTS, slot_rows):
        rows[slot] = row
    table = decoder[rows]
    table[list(framing.values())] = encoder[list(framing)]
    if not shared:
        table = torch.cat([table, encoder[[unknown] * len(BYTE_PIECES) + source.ids]])

    # Our lookup multiplies by the root of the width, and our output layer does not scale.
    root = config.d_model**0.5
    weights = {"embedding": table if getattr(config, "scale_embedding", False) else table / root}
    output = model.lm_head.weight[rows]
    if getattr(config, "scale_decoder_outputs", False):
        output /= root
    if not torch.equal(output[spare:], weights["embedding"][spare : len(rows)]):
        weights["output_table"] = output
    bias = getattr(model, "final_logits_bias", None)
    weights["output_bias"] = torch.zeros(len(rows)) if bias is None else bias[0, rows]
    weights["output_bias"][[PAD, BOS, LEAD, *FRAMING]] = _NEVER_WRITTEN
    weights["output_bias"][[spare + place for place in target.twinned]] -= ASCII_PENALTY
    return Vocabulary(source.subwords, target.subwords, direction.langs, frame), weights
