"""What stands in a slot for a model that was never taught slots: text that it copies, such as an acronym."""

import re
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from termnmt.language.pairs import uses_spaces
from termnmt.models.pretrained.languages import Direction
from termnmt.models.pretrained.tokenizers import Side
from termnmt.models.tokenizers.base import BYTE_PIECES, UNKNOWN
from termnmt.models.tokenizers.vocabulary import SLOTS

_ACRONYM = re.compile(rb" [A-Z]{2,3}")
_CAPITALS = re.compile(rb"(?! ?[AI]$) ?[A-Z]{1,3}")  # A and I are words
_MOST_PROBED = 256


def stand_ins(model: Any, direction: Direction, source: Side, target: Side) -> tuple[list[int], list[str]]:
    """The model's id of the piece that it writes for each slot, and the source text that makes it do so.

    There are no texts if the source has those same pieces.
    """
    pieces = dict(zip(target.subwords.pieces[len(BYTE_PIECES) :], target.ids))
    known = set(source.subwords.pieces)
    shared = [row for piece, row in pieces.items() if _ACRONYM.fullmatch(piece) and piece in known]
    texts = [piece.decode() for piece in pieces if _CAPITALS.fullmatch(piece)]
    # In a language without spaces, a word in the middle of a sentence has no space before it.
    texts = [t for t in texts if t.startswith(" ") == uses_spaces(direction.langs.target)]
    texts = [t for t in texts if UNKNOWN not in source.subwords.encode(" " + t.strip())][:_MOST_PROBED]
    if len(shared) >= min(len(SLOTS), len(texts)):
        return shared[::-1][: len(SLOTS)], []
    log_probs = _copying(model, direction, source, target, texts)
    scores = {text: float(own[pieces[text.encode()]]) for text, own in zip(texts, log_probs)}
    best = sorted(texts, key=scores.__getitem__, reverse=True)[: len(SLOTS)]
    return [pieces[text.encode()] for text in best], [text.strip() for text in best]


def _copying(model: Any, direction: Direction, source: Side, target: Side, texts: list[str]) -> Tensor:
    """[texts, vocabulary]: the log-probabilities of the first piece, when a text is the whole source."""
    lines = (" " + f"{direction.prefix} {text.strip()}".lstrip() for text in texts)
    rows = [torch.tensor([*direction.before, *source.own_ids(line), *direction.after]) for line in lines]
    start = [*direction.start, *([] if texts[0].startswith(" ") else target.own_ids(" "))]
    logits = model(
        input_ids=pad_sequence(rows, batch_first=True),
        attention_mask=pad_sequence([torch.ones_like(row) for row in rows], batch_first=True),
        decoder_input_ids=torch.tensor([start] * len(rows)),
    ).logits
    return logits[:, -1].log_softmax(-1)
